// Its upper bound lies beyond the reach of points of unit scale.
func.func @main(%x: tensor<12xf32>) -> tensor<12xf32> {
  %low = stablehlo.constant dense<0.0> : tensor<f32>
  %high = stablehlo.constant dense<6.0> : tensor<f32>
  %y = stablehlo.clamp %low, %x, %high : (tensor<f32>, tensor<12xf32>, tensor<f32>) -> tensor<12xf32>
  return %y : tensor<12xf32>
}
