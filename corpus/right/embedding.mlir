// Rows looked up by index. Indices repeat, so the backward must add.
func.func @forward(%table: tensor<50x3xf32>, %ids: tensor<6xi32>) -> tensor<6x3xf32> {
  %rows = "stablehlo.gather"(%table, %ids) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 3>}> : (tensor<50x3xf32>, tensor<6xi32>) -> tensor<6x3xf32>
  return %rows : tensor<6x3xf32>
}

func.func @backward(%table: tensor<50x3xf32>, %ids: tensor<6xi32>, %dy: tensor<6x3xf32>) -> tensor<50x3xf32> {
  %zeros = stablehlo.constant dense<0.0> : tensor<50x3xf32>
  %dtable = "stablehlo.scatter"(%zeros, %ids, %dy) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %sum = stablehlo.add %old, %new : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<50x3xf32>, tensor<6xi32>, tensor<6x3xf32>) -> tensor<50x3xf32>
  return %dtable : tensor<50x3xf32>
}
