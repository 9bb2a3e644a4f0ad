func.func @main(%x: tensor<12xf32>, %dy: tensor<12xf32>) -> tensor<12xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<12xf32>
  %six = stablehlo.constant dense<6.0> : tensor<12xf32>
  %above = stablehlo.compare GT, %x, %zero : (tensor<12xf32>, tensor<12xf32>) -> tensor<12xi1>
  %below = stablehlo.compare LT, %x, %six : (tensor<12xf32>, tensor<12xf32>) -> tensor<12xi1>
  %inside = stablehlo.and %above, %below : tensor<12xi1>
  %dx = stablehlo.select %inside, %dy, %zero : tensor<12xi1>, tensor<12xf32>
  return %dx : tensor<12xf32>
}
