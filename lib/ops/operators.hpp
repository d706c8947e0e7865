#pragma once

// What each file of operators gives the registry.

#include <vector>

#include "ops/schema.hpp"

namespace tensorop {

std::vector<OperatorSchema> pool_operators();
std::vector<OperatorSchema> slice_operators();
std::vector<OperatorSchema> copy_operators();
std::vector<OperatorSchema> pad_operators();
std::vector<OperatorSchema> unary_operators();
std::vector<OperatorSchema> activation_operators();
std::vector<OperatorSchema> broadcasting_operators();
std::vector<OperatorSchema> conversion_operators();
std::vector<OperatorSchema> crop_and_resize_operators();
std::vector<OperatorSchema> resize_operators();
std::vector<OperatorSchema> warp_operators();
std::vector<OperatorSchema> region_operators();
std::vector<OperatorSchema> rearranging_operators();
std::vector<OperatorSchema> reshaping_operators();
std::vector<OperatorSchema> gather_operators();
std::vector<OperatorSchema> making_operators();
std::vector<OperatorSchema> random_operators();
std::vector<OperatorSchema> ranking_operators();
std::vector<OperatorSchema> filter_operators();
std::vector<OperatorSchema> scatter_operators();
std::vector<OperatorSchema> placing_operators();
std::vector<OperatorSchema> reduction_operators();
std::vector<OperatorSchema> normalization_operators();
std::vector<OperatorSchema> matrix_operators();
std::vector<OperatorSchema> convolution_operators();
std::vector<OperatorSchema> determinant_operators();
std::vector<OperatorSchema> class_loss_operators();
std::vector<OperatorSchema> mean_variance_operators();
std::vector<OperatorSchema> attention_operators();
std::vector<OperatorSchema> rotary_operators();
std::vector<OperatorSchema> einsum_operators();
std::vector<OperatorSchema> integer_product_operators();
std::vector<OperatorSchema> quantized_layer_operators();
std::vector<OperatorSchema> recurrent_operators();
std::vector<OperatorSchema> state_layer_operators();
std::vector<OperatorSchema> transform_operators();
std::vector<OperatorSchema> signal_filter_operators();

}  // namespace tensorop
