// Value and gradient: |x w - y|^2, and its gradient in w.
func.func @main(%w: tensor<3xf32>, %x: tensor<8x3xf32>, %y: tensor<8xf32>) -> (tensor<f32>, tensor<3xf32>) {
  %fit = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<8x3xf32>, tensor<3xf32>) -> tensor<8xf32>
  %r = stablehlo.subtract %fit, %y : tensor<8xf32>
  %loss = stablehlo.dot_general %r, %r, contracting_dims = [0] x [0] : (tensor<8xf32>, tensor<8xf32>) -> tensor<f32>
  %dfit = stablehlo.add %r, %r : tensor<8xf32>
  %dw = stablehlo.dot_general %dfit, %x, contracting_dims = [0] x [0] : (tensor<8xf32>, tensor<8x3xf32>) -> tensor<3xf32>
  return %loss, %dw : tensor<f32>, tensor<3xf32>
}
