// A pair in one module: softmax along rows, and p (dy - <p, dy>).
func.func @forward(%z: tensor<4x10xf32>) -> tensor<4x10xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %e = stablehlo.exponential %z : tensor<4x10xf32>
  %sum = stablehlo.reduce(%e init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<4x10xf32>, tensor<f32>) -> tensor<4xf32>
  %sums = stablehlo.broadcast_in_dim %sum, dims = [0] : (tensor<4xf32>) -> tensor<4x10xf32>
  %p = stablehlo.divide %e, %sums : tensor<4x10xf32>
  return %p : tensor<4x10xf32>
}

func.func @backward(%z: tensor<4x10xf32>, %dy: tensor<4x10xf32>) -> tensor<4x10xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %p = call @forward(%z) : (tensor<4x10xf32>) -> tensor<4x10xf32>
  %pdy = stablehlo.multiply %p, %dy : tensor<4x10xf32>
  %inner = stablehlo.reduce(%pdy init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<4x10xf32>, tensor<f32>) -> tensor<4xf32>
  %inners = stablehlo.broadcast_in_dim %inner, dims = [0] : (tensor<4xf32>) -> tensor<4x10xf32>
  %centred = stablehlo.subtract %dy, %inners : tensor<4x10xf32>
  %dz = stablehlo.multiply %p, %centred : tensor<4x10xf32>
  return %dz : tensor<4x10xf32>
}
