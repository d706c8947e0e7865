#pragma once

#include <functional>
#include <map>

#include "ops/schema.hpp"
#include "tensor/json.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

/// Sets the types of the literals among an operator's inputs, which are given by place: the likeliest that
/// hold their values and that the operator `accepts`. Failing that, those that it needs or that it should
/// complain of.
void choose_literal_types(const OperatorSchema& schema, const Json& params,
                          const std::map<std::size_t, std::string>& literals, std::vector<TensorInfo>& inputs,
                          const std::function<bool()>& accepts);

}  // namespace tensorop
