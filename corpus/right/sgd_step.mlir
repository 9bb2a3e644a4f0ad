// A train step: two layers, mean cross-entropy, and plain gradient descent.
func.func @main(%W0: tensor<6x6xf32>, %W1: tensor<6x4xf32>, %b1: tensor<4xf32>, %x: tensor<8x6xf32>, %onehot: tensor<8x4xf32>, %lr: tensor<f32>) -> (tensor<6x6xf32>, tensor<6x4xf32>, tensor<4xf32>, tensor<f32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %a = stablehlo.dot %x, %W0 : (tensor<8x6xf32>, tensor<6x6xf32>) -> tensor<8x6xf32>
  %h = stablehlo.tanh %a : tensor<8x6xf32>
  %hW = stablehlo.dot %h, %W1 : (tensor<8x6xf32>, tensor<6x4xf32>) -> tensor<8x4xf32>
  %b1s = stablehlo.broadcast_in_dim %b1, dims = [1] : (tensor<4xf32>) -> tensor<8x4xf32>
  %logits = stablehlo.add %hW, %b1s : tensor<8x4xf32>
  %e = stablehlo.exponential %logits : tensor<8x4xf32>
  %sum = stablehlo.reduce(%e init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<8x4xf32>, tensor<f32>) -> tensor<8xf32>
  %sums = stablehlo.broadcast_in_dim %sum, dims = [0] : (tensor<8xf32>) -> tensor<8x4xf32>
  %p = stablehlo.divide %e, %sums : tensor<8x4xf32>
  %logp = stablehlo.log %p : tensor<8x4xf32>
  %picked = stablehlo.multiply %logp, %onehot : tensor<8x4xf32>
  %total = stablehlo.reduce(%picked init: %zero) applies stablehlo.add across dimensions = [0, 1] : (tensor<8x4xf32>, tensor<f32>) -> tensor<f32>
  %minus_n = stablehlo.constant dense<-8.0> : tensor<f32>
  %loss = stablehlo.divide %total, %minus_n : tensor<f32>

  %error = stablehlo.subtract %p, %onehot : tensor<8x4xf32>
  %n = stablehlo.constant dense<8.0> : tensor<8x4xf32>
  %dlogits = stablehlo.divide %error, %n : tensor<8x4xf32>
  %db1 = stablehlo.reduce(%dlogits init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<8x4xf32>, tensor<f32>) -> tensor<4xf32>
  %dW1 = stablehlo.dot_general %h, %dlogits, contracting_dims = [0] x [0] : (tensor<8x6xf32>, tensor<8x4xf32>) -> tensor<6x4xf32>
  %dh = stablehlo.dot_general %dlogits, %W1, contracting_dims = [1] x [1] : (tensor<8x4xf32>, tensor<6x4xf32>) -> tensor<8x6xf32>
  %one = stablehlo.constant dense<1.0> : tensor<8x6xf32>
  %hh = stablehlo.multiply %h, %h : tensor<8x6xf32>
  %slope = stablehlo.subtract %one, %hh : tensor<8x6xf32>
  %da = stablehlo.multiply %dh, %slope : tensor<8x6xf32>
  %dW0 = stablehlo.dot_general %x, %da, contracting_dims = [0] x [0] : (tensor<8x6xf32>, tensor<8x6xf32>) -> tensor<6x6xf32>

  %lr0 = stablehlo.broadcast_in_dim %lr, dims = [] : (tensor<f32>) -> tensor<6x6xf32>
  %step0 = stablehlo.multiply %lr0, %dW0 : tensor<6x6xf32>
  %newW0 = stablehlo.subtract %W0, %step0 : tensor<6x6xf32>
  %lr1 = stablehlo.broadcast_in_dim %lr, dims = [] : (tensor<f32>) -> tensor<6x4xf32>
  %step1 = stablehlo.multiply %lr1, %dW1 : tensor<6x4xf32>
  %newW1 = stablehlo.subtract %W1, %step1 : tensor<6x4xf32>
  %lr2 = stablehlo.broadcast_in_dim %lr, dims = [] : (tensor<f32>) -> tensor<4xf32>
  %step2 = stablehlo.multiply %lr2, %db1 : tensor<4xf32>
  %newb1 = stablehlo.subtract %b1, %step2 : tensor<4xf32>
  return %newW0, %newW1, %newb1, %loss : tensor<6x6xf32>, tensor<6x4xf32>, tensor<4xf32>, tensor<f32>
}
