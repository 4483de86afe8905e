"""Written by `python -m tools.generate` from the op table. Change the table."""

import math
from typing import Any

from glassgrad._kernels.native import scalars
from glassgrad._kernels.native.scalars import scalar


@scalar
def relu_forward(self: Any) -> Any:
    return scalars.maximum(self, 0)


@scalar
def zeroed_forward(self: Any, dropped: Any) -> Any:
    return scalars.masked(self, dropped)


@scalar
def relu_grad_self(grad: Any, result: Any) -> Any:
    return zeroed_forward(grad, result <= 0)


@scalar
def thresholded_forward(self: Any, threshold: Any, value: Any) -> Any:
    return scalars.where(self <= threshold, value, self)


@scalar
def thresholded_grad_self(grad: Any, self: Any, threshold: Any) -> Any:
    return zeroed_forward(grad, self <= threshold)


@scalar
def hardtanh_forward(self: Any, min_val: Any, max_val: Any) -> Any:
    return scalars.minimum(scalars.maximum(self, min_val), max_val)


@scalar
def hardtanh_grad_self(grad: Any, self: Any, min_val: Any, max_val: Any) -> Any:
    return zeroed_forward(grad, (self <= min_val) | (self >= max_val))


@scalar
def leaky_relu_forward(self: Any, negative_slope: Any) -> Any:
    return scalars.where(self > 0, self, self * negative_slope)


@scalar
def leaky_relu_grad_self(grad: Any, self: Any, negative_slope: Any) -> Any:
    return scalars.where(self > 0, grad, grad * negative_slope)


@scalar
def rising_leaky_relu_forward(self: Any, negative_slope: Any) -> Any:
    return scalars.where(self > 0, self, self * negative_slope)


@scalar
def rising_leaky_relu_grad_self(grad: Any, result: Any, negative_slope: Any) -> Any:
    return scalars.where(result > 0, grad, grad * negative_slope)


@scalar
def prelu_kernel_forward(self: Any, weight: Any) -> Any:
    return scalars.where(self > 0, self, self * weight)


@scalar
def prelu_kernel_grad_self(grad: Any, self: Any, weight: Any) -> Any:
    return scalars.where(self > 0, grad, grad * weight)


@scalar
def prelu_kernel_grad_weight(grad: Any, self: Any) -> Any:
    return zeroed_forward(grad * self, self > 0)


@scalar
def elu_forward(self: Any, alpha: Any, scale: Any, input_scale: Any) -> Any:
    return scalars.where(
        self > 0, self * scale, scalars.expm1(self * input_scale) * (alpha * scale)
    )


@scalar
def elu_grad_self(grad: Any, self: Any, alpha: Any, scale: Any, input_scale: Any) -> Any:
    below = scalars.exp(zeroed_forward(self, self > 0) * input_scale) * (
        alpha * scale * input_scale
    )
    return grad * scalars.where(self > 0, scale, below)


@scalar
def continuous_elu_forward(self: Any, alpha: Any) -> Any:
    return scalars.where(self > 0, self, scalars.expm1(self / alpha) * alpha)


@scalar
def _activations_elu_grad(grad: Any, self: Any, alpha: Any, scale: Any, input_scale: Any) -> Any:
    below = scalars.exp(zeroed_forward(self, self > 0) * input_scale) * (
        alpha * scale * input_scale
    )
    return grad * scalars.where(self > 0, scale, below)


@scalar
def continuous_elu_grad_self(grad: Any, self: Any, alpha: Any) -> Any:
    return _activations_elu_grad(grad, self, alpha, 1.0, 1 / alpha)


@scalar
def gelu_forward(self: Any) -> Any:
    return self * scalars.normal_cdf(self)


@scalar
def gelu_gate_forward(self: Any) -> Any:
    return scalars.normal_cdf(self)


@scalar
def _activations_normal_density(x: Any) -> Any:
    return scalars.bell(x) * (1 / math.sqrt(2 * math.pi))


@scalar
def gelu_grad_self(grad: Any, self: Any) -> Any:
    return grad * (gelu_gate_forward(self) + self * _activations_normal_density(self))


@scalar
def _activations_doubled_tanh_argument(x: Any) -> Any:
    return x * (x * x * (2 * math.sqrt(2 / math.pi) * 0.044715) + 2 * math.sqrt(2 / math.pi))


@scalar
def gelu_tanh_forward(self: Any) -> Any:
    return self / (1 + scalars.exp(-_activations_doubled_tanh_argument(self)))


@scalar
def gelu_tanh_grad_self(grad: Any, self: Any) -> Any:
    gate = scalars.sigmoid(_activations_doubled_tanh_argument(self))
    slope = self * self * (6 * math.sqrt(2 / math.pi) * 0.044715) + 2 * math.sqrt(2 / math.pi)
    return grad * (gate + self * gate * (1 - gate) * slope)


@scalar
def silu_forward(self: Any) -> Any:
    return self / (1 + scalars.exp(-self))


@scalar
def silu_grad_self(grad: Any, self: Any) -> Any:
    gate = scalars.sigmoid(self)
    return grad * gate * (1 + self * (1 - gate))


@scalar
def softplus_forward(self: Any, beta: Any, threshold: Any) -> Any:
    return scalars.where(
        self * beta > threshold, self, scalars.log1p(scalars.exp(self * beta)) / beta
    )


@scalar
def softplus_grad_self(grad: Any, self: Any, beta: Any, threshold: Any) -> Any:
    return scalars.where(self * beta > threshold, grad, grad * scalars.sigmoid(self * beta))


@scalar
def mish_forward(self: Any) -> Any:
    return self * scalars.tanh(scalars.log1p(scalars.exp(self)))


@scalar
def mish_grad_self(grad: Any, self: Any) -> Any:
    gate = scalars.tanh(softplus_forward(self, 1.0, 20.0))
    return grad * (gate + self * scalars.sigmoid(self) * (1 - gate * gate))


@scalar
def logsigmoid_forward(self: Any) -> Any:
    return scalars.minimum(self, 0) - scalars.log1p(scalars.exp(-scalars.absolute(self)))


@scalar
def logsigmoid_grad_self(grad: Any, self: Any) -> Any:
    return grad * scalars.sigmoid(-self)


@scalar
def hardsigmoid_forward(self: Any) -> Any:
    return scalars.minimum(scalars.maximum(self + 3, 0), 6) / 6


@scalar
def hardsigmoid_grad_self(grad: Any, self: Any) -> Any:
    return zeroed_forward(grad / 6, ~((self > -3) & (self < 3)))


@scalar
def hardswish_forward(self: Any) -> Any:
    return self * scalars.minimum(scalars.maximum(self + 3, 0), 6) / 6


@scalar
def hardswish_grad_self(grad: Any, self: Any) -> Any:
    return zeroed_forward(scalars.where(self < 3, grad * (self / 3 + 0.5), grad), self <= -3)


@scalar
def hardshrink_forward(self: Any, lambd: Any) -> Any:
    return scalars.masked(self, scalars.absolute(self) <= lambd)


@scalar
def hardshrink_grad_self(grad: Any, self: Any, lambd: Any) -> Any:
    return zeroed_forward(grad, (self >= -lambd) & (self <= lambd))


@scalar
def softshrink_forward(self: Any, lambd: Any) -> Any:
    return self - scalars.minimum(scalars.maximum(self, -lambd), lambd)


@scalar
def softshrink_grad_self(grad: Any, self: Any, lambd: Any) -> Any:
    return zeroed_forward(grad, (self >= -lambd) & (self <= lambd))


@scalar
def add_forward(self: Any, other: Any) -> Any:
    return self + other


@scalar
def add_scaled_forward(self: Any, other: Any, alpha: Any) -> Any:
    return self + other * alpha


@scalar
def sub_forward(self: Any, other: Any) -> Any:
    return self - other


@scalar
def sub_scaled_forward(self: Any, other: Any, alpha: Any) -> Any:
    return self - other * alpha


@scalar
def subtract_from_forward(self: Any, other: Any) -> Any:
    return other - self


@scalar
def mul_forward(self: Any, other: Any) -> Any:
    return self * other


@scalar
def mul_grad_self(grad: Any, other: Any) -> Any:
    return grad * other


@scalar
def mul_grad_other(grad: Any, self: Any) -> Any:
    return grad * self


@scalar
def scale_forward(self: Any, other: Any) -> Any:
    return self * other


@scalar
def true_divide_forward(self: Any, other: Any) -> Any:
    return self / other


@scalar
def true_divide_grad_self(grad: Any, other: Any) -> Any:
    return grad / other


@scalar
def true_divide_grad_other(grad: Any, self: Any, other: Any) -> Any:
    return -grad * (self / other / other)


@scalar
def neg_forward(self: Any) -> Any:
    return -self


@scalar
def pow_scalar_forward(self: Any, exponent: Any) -> Any:
    if exponent == 2:
        return self * self
    if exponent == 3:
        return self * self * self
    if exponent == -2:
        return 1 / (self * self)
    if exponent == -0.5:
        return 1 / scalars.sqrt(self)
    return scalars.power(self, exponent)


@scalar
def pow_scalar_grad_self(grad: Any, self: Any, exponent: Any) -> Any:
    if exponent == 0:
        return scalars.like(grad, 0)
    lowered = self if exponent == 2 else pow_scalar_forward(self, exponent - 1)
    return mul_forward(grad, scale_forward(lowered, exponent))


@scalar
def sqrt_forward(self: Any) -> Any:
    return scalars.sqrt(self)


@scalar
def sqrt_grad_self(grad: Any, result: Any) -> Any:
    return grad / (2 * result)


@scalar
def exp_forward(self: Any) -> Any:
    return scalars.exp(self)


@scalar
def exp_grad_self(grad: Any, result: Any) -> Any:
    return grad * result


@scalar
def log_forward(self: Any) -> Any:
    return scalars.log(self)


@scalar
def log_grad_self(grad: Any, self: Any) -> Any:
    return grad / self


@scalar
def tanh_forward(self: Any) -> Any:
    return scalars.tanh(self)


@scalar
def tanh_backward_forward(self: Any, output: Any) -> Any:
    return self * (1 - output * output)


@scalar
def tanh_grad_self(grad: Any, result: Any) -> Any:
    return tanh_backward_forward(grad, result)


@scalar
def triple_product_forward(self: Any, second: Any, third: Any, scale: Any) -> Any:
    return self * second * (third * scale)


@scalar
def triple_product_grad_self(grad: Any, second: Any, third: Any, scale: Any) -> Any:
    return triple_product_forward(grad, second, third, scale)


@scalar
def triple_product_grad_second(grad: Any, self: Any, third: Any, scale: Any) -> Any:
    return triple_product_forward(self, grad, third, scale)


@scalar
def triple_product_grad_third(grad: Any, self: Any, second: Any, scale: Any) -> Any:
    return triple_product_forward(self, second, grad, scale)


@scalar
def tanh_backward_grad_self(grad: Any, output: Any) -> Any:
    return tanh_backward_forward(grad, output)


@scalar
def tanh_backward_grad_output(grad: Any, self: Any, output: Any) -> Any:
    return triple_product_forward(grad, self, output, -2.0)


@scalar
def sigmoid_forward(self: Any) -> Any:
    return 1 / (1 + scalars.exp(-self))


@scalar
def sigmoid_backward_forward(self: Any, output: Any) -> Any:
    return self * (1 - output) * output


@scalar
def sigmoid_grad_self(grad: Any, result: Any) -> Any:
    return sigmoid_backward_forward(grad, result)


@scalar
def sigmoid_backward_grad_self(grad: Any, output: Any) -> Any:
    return sigmoid_backward_forward(grad, output)


@scalar
def sigmoid_backward_grad_output(grad: Any, self: Any, output: Any) -> Any:
    return grad * self * (1 - 2 * output)


@scalar
def addcmul_forward(self: Any, tensor1: Any, tensor2: Any, value: Any) -> Any:
    return self + value * tensor1 * tensor2


@scalar
def addcmul_grad_tensor1(grad: Any, tensor2: Any, value: Any) -> Any:
    return grad * scale_forward(tensor2, value)


@scalar
def addcmul_grad_tensor2(grad: Any, tensor1: Any, value: Any) -> Any:
    return grad * scale_forward(tensor1, value)


@scalar
def addcdiv_forward(self: Any, tensor1: Any, tensor2: Any, value: Any) -> Any:
    return self + value * tensor1 / tensor2


@scalar
def addcdiv_grad_tensor1(grad: Any, tensor2: Any, value: Any) -> Any:
    return grad * (value / tensor2)


@scalar
def addcdiv_grad_tensor2(grad: Any, tensor1: Any, tensor2: Any, value: Any) -> Any:
    return -grad * (value * tensor1 / (tensor2 * tensor2))


@scalar
def where_forward(condition: Any, self: Any, other: Any) -> Any:
    return scalars.where(condition, self, other)


@scalar
def where_grad_self(grad: Any, condition: Any) -> Any:
    return scalars.where(condition, grad, 0)


@scalar
def where_grad_other(grad: Any, condition: Any) -> Any:
    return scalars.where(condition, 0, grad)


@scalar
def maximum_forward(self: Any, other: Any) -> Any:
    return scalars.maximum(self, other)


@scalar
def _choices_share(grad: Any, loses: Any, ties: Any) -> Any:
    return scalars.where(loses, 0, scalars.where(ties, grad / 2, grad))


@scalar
def maximum_grad_self(grad: Any, self: Any, other: Any) -> Any:
    return _choices_share(grad, self < other, self == other)


@scalar
def maximum_grad_other(grad: Any, self: Any, other: Any) -> Any:
    return _choices_share(grad, other < self, self == other)


@scalar
def minimum_forward(self: Any, other: Any) -> Any:
    return scalars.minimum(self, other)


@scalar
def minimum_grad_self(grad: Any, self: Any, other: Any) -> Any:
    return _choices_share(grad, self > other, self == other)


@scalar
def minimum_grad_other(grad: Any, self: Any, other: Any) -> Any:
    return _choices_share(grad, other > self, self == other)


@scalar
def clamp_numbers_forward(self: Any, min: Any, max: Any) -> Any:
    return scalars.clip(self, min, max)


@scalar
def clamp_numbers_grad_self(grad: Any, self: Any, min: Any, max: Any) -> Any:
    return scalars.where((self >= min) & (self <= max), grad, 0)


@scalar
def clamp_min_forward(self: Any, min: Any) -> Any:
    return scalars.maximum(self, min)


@scalar
def clamp_min_grad_self(grad: Any, self: Any, min: Any) -> Any:
    return scalars.where(self >= min, grad, 0)


@scalar
def clamp_min_grad_min(grad: Any, self: Any, min: Any) -> Any:
    return scalars.where(self < min, grad, 0)


@scalar
def clamp_max_forward(self: Any, max: Any) -> Any:
    return scalars.minimum(self, max)


@scalar
def clamp_max_grad_self(grad: Any, self: Any, max: Any) -> Any:
    return scalars.where(self <= max, grad, 0)


@scalar
def clamp_max_grad_max(grad: Any, self: Any, max: Any) -> Any:
    return scalars.where(self > max, grad, 0)


@scalar
def lerp_forward(self: Any, end: Any, weight: Any) -> Any:
    gap = end - self
    return scalars.where(
        scalars.absolute(weight) < 0.5, self + weight * gap, end - gap * (1 - weight)
    )


@scalar
def lerp_grad_self(grad: Any, weight: Any) -> Any:
    return grad * (1 - weight)


@scalar
def lerp_grad_end(grad: Any, weight: Any) -> Any:
    return grad * weight


@scalar
def lerp_grad_weight(grad: Any, self: Any, end: Any) -> Any:
    return grad * (end - self)


@scalar
def masked_fill_number_forward(self: Any, mask: Any, value: Any) -> Any:
    return scalars.where(mask, value, self)


@scalar
def masked_fill_number_grad_self(grad: Any, mask: Any) -> Any:
    return scalars.where(mask, 0, grad)


@scalar
def masked_fill_tensor_forward(self: Any, mask: Any, value: Any) -> Any:
    return scalars.where(mask, value, self)


@scalar
def masked_fill_tensor_grad_self(grad: Any, mask: Any) -> Any:
    return scalars.where(mask, 0, grad)


@scalar
def masked_fill_tensor_grad_value(grad: Any, mask: Any) -> Any:
    return scalars.where(mask, grad, 0)


@scalar
def reciprocal_forward(self: Any) -> Any:
    return 1 / self


@scalar
def reciprocal_grad_self(grad: Any, result: Any) -> Any:
    return -grad * (result * result)


@scalar
def rsqrt_forward(self: Any) -> Any:
    return 1 / scalars.sqrt(self)


@scalar
def rsqrt_grad_self(grad: Any, result: Any) -> Any:
    return -0.5 * grad * (result * result * result)


@scalar
def expm1_forward(self: Any) -> Any:
    return scalars.expm1(self)


@scalar
def expm1_grad_self(grad: Any, result: Any) -> Any:
    return grad * (result + 1)


@scalar
def log1p_forward(self: Any) -> Any:
    return scalars.log1p(self)


@scalar
def log1p_grad_self(grad: Any, self: Any) -> Any:
    return grad / (self + 1)


@scalar
def erf_forward(self: Any) -> Any:
    return scalars.erf(self)


@scalar
def erf_grad_self(grad: Any, self: Any) -> Any:
    return grad * scalars.exp(-self * self) * (2 / math.sqrt(math.pi))


@scalar
def abs_forward(self: Any) -> Any:
    return scalars.absolute(self)


@scalar
def sgn_forward(self: Any) -> Any:
    return scalars.like(self, self > 0) - scalars.like(self, self < 0)


@scalar
def abs_grad_self(grad: Any, self: Any) -> Any:
    return grad * sgn_forward(self)


@scalar
def sin_forward(self: Any) -> Any:
    return scalars.sin(self)


@scalar
def sin_grad_self(grad: Any, self: Any) -> Any:
    return grad * scalars.cos(self)


@scalar
def cos_forward(self: Any) -> Any:
    return scalars.cos(self)


@scalar
def cos_grad_self(grad: Any, self: Any) -> Any:
    return grad * -scalars.sin(self)


# Each function, and the kinds of its parameters.
KERNELS = {
    "relu": (relu_forward, "a"),
    "relu_grad_self": (relu_grad_self, "aa"),
    "thresholded": (thresholded_forward, "ann"),
    "thresholded_grad_self": (thresholded_grad_self, "aan"),
    "hardtanh": (hardtanh_forward, "ann"),
    "hardtanh_grad_self": (hardtanh_grad_self, "aann"),
    "leaky_relu": (leaky_relu_forward, "an"),
    "leaky_relu_grad_self": (leaky_relu_grad_self, "aan"),
    "rising_leaky_relu": (rising_leaky_relu_forward, "an"),
    "rising_leaky_relu_grad_self": (rising_leaky_relu_grad_self, "aan"),
    "prelu_kernel": (prelu_kernel_forward, "aa"),
    "prelu_kernel_grad_self": (prelu_kernel_grad_self, "aaa"),
    "prelu_kernel_grad_weight": (prelu_kernel_grad_weight, "aa"),
    "elu": (elu_forward, "annn"),
    "elu_grad_self": (elu_grad_self, "aannn"),
    "continuous_elu": (continuous_elu_forward, "an"),
    "continuous_elu_grad_self": (continuous_elu_grad_self, "aan"),
    "gelu": (gelu_forward, "a"),
    "gelu_grad_self": (gelu_grad_self, "aa"),
    "gelu_tanh": (gelu_tanh_forward, "a"),
    "gelu_tanh_grad_self": (gelu_tanh_grad_self, "aa"),
    "silu": (silu_forward, "a"),
    "silu_grad_self": (silu_grad_self, "aa"),
    "softplus": (softplus_forward, "ann"),
    "softplus_grad_self": (softplus_grad_self, "aann"),
    "mish": (mish_forward, "a"),
    "mish_grad_self": (mish_grad_self, "aa"),
    "logsigmoid": (logsigmoid_forward, "a"),
    "logsigmoid_grad_self": (logsigmoid_grad_self, "aa"),
    "hardsigmoid": (hardsigmoid_forward, "a"),
    "hardsigmoid_grad_self": (hardsigmoid_grad_self, "aa"),
    "hardswish": (hardswish_forward, "a"),
    "hardswish_grad_self": (hardswish_grad_self, "aa"),
    "hardshrink": (hardshrink_forward, "an"),
    "hardshrink_grad_self": (hardshrink_grad_self, "aan"),
    "softshrink": (softshrink_forward, "an"),
    "softshrink_grad_self": (softshrink_grad_self, "aan"),
    "add": (add_forward, "aa"),
    "add_scaled": (add_scaled_forward, "aan"),
    "sub": (sub_forward, "aa"),
    "sub_scaled": (sub_scaled_forward, "aan"),
    "subtract_from": (subtract_from_forward, "aa"),
    "mul": (mul_forward, "aa"),
    "mul_grad_self": (mul_grad_self, "aa"),
    "mul_grad_other": (mul_grad_other, "aa"),
    "scale": (scale_forward, "an"),
    "true_divide": (true_divide_forward, "aa"),
    "true_divide_grad_self": (true_divide_grad_self, "aa"),
    "true_divide_grad_other": (true_divide_grad_other, "aaa"),
    "neg": (neg_forward, "a"),
    "pow_scalar": (pow_scalar_forward, "an"),
    "pow_scalar_grad_self": (pow_scalar_grad_self, "aan"),
    "sqrt": (sqrt_forward, "a"),
    "sqrt_grad_self": (sqrt_grad_self, "aa"),
    "exp": (exp_forward, "a"),
    "exp_grad_self": (exp_grad_self, "aa"),
    "log": (log_forward, "a"),
    "log_grad_self": (log_grad_self, "aa"),
    "tanh": (tanh_forward, "a"),
    "tanh_grad_self": (tanh_grad_self, "aa"),
    "triple_product": (triple_product_forward, "aaan"),
    "triple_product_grad_self": (triple_product_grad_self, "aaan"),
    "triple_product_grad_second": (triple_product_grad_second, "aaan"),
    "triple_product_grad_third": (triple_product_grad_third, "aaan"),
    "tanh_backward": (tanh_backward_forward, "aa"),
    "tanh_backward_grad_self": (tanh_backward_grad_self, "aa"),
    "tanh_backward_grad_output": (tanh_backward_grad_output, "aaa"),
    "sigmoid": (sigmoid_forward, "a"),
    "sigmoid_grad_self": (sigmoid_grad_self, "aa"),
    "sigmoid_backward": (sigmoid_backward_forward, "aa"),
    "sigmoid_backward_grad_self": (sigmoid_backward_grad_self, "aa"),
    "sigmoid_backward_grad_output": (sigmoid_backward_grad_output, "aaa"),
    "addcmul": (addcmul_forward, "aaan"),
    "addcmul_grad_tensor1": (addcmul_grad_tensor1, "aan"),
    "addcmul_grad_tensor2": (addcmul_grad_tensor2, "aan"),
    "addcdiv": (addcdiv_forward, "aaan"),
    "addcdiv_grad_tensor1": (addcdiv_grad_tensor1, "aan"),
    "addcdiv_grad_tensor2": (addcdiv_grad_tensor2, "aaan"),
    "where": (where_forward, "maa"),
    "where_grad_self": (where_grad_self, "am"),
    "where_grad_other": (where_grad_other, "am"),
    "maximum": (maximum_forward, "aa"),
    "maximum_grad_self": (maximum_grad_self, "aaa"),
    "maximum_grad_other": (maximum_grad_other, "aaa"),
    "minimum": (minimum_forward, "aa"),
    "minimum_grad_self": (minimum_grad_self, "aaa"),
    "minimum_grad_other": (minimum_grad_other, "aaa"),
    "clamp_numbers": (clamp_numbers_forward, "ann"),
    "clamp_numbers_grad_self": (clamp_numbers_grad_self, "aann"),
    "clamp_min": (clamp_min_forward, "aa"),
    "clamp_min_grad_self": (clamp_min_grad_self, "aaa"),
    "clamp_min_grad_min": (clamp_min_grad_min, "aaa"),
    "clamp_max": (clamp_max_forward, "aa"),
    "clamp_max_grad_self": (clamp_max_grad_self, "aaa"),
    "clamp_max_grad_max": (clamp_max_grad_max, "aaa"),
    "lerp": (lerp_forward, "aaa"),
    "lerp_grad_self": (lerp_grad_self, "aa"),
    "lerp_grad_end": (lerp_grad_end, "aa"),
    "lerp_grad_weight": (lerp_grad_weight, "aaa"),
    "masked_fill_number": (masked_fill_number_forward, "amn"),
    "masked_fill_number_grad_self": (masked_fill_number_grad_self, "am"),
    "masked_fill_tensor": (masked_fill_tensor_forward, "ama"),
    "masked_fill_tensor_grad_self": (masked_fill_tensor_grad_self, "am"),
    "masked_fill_tensor_grad_value": (masked_fill_tensor_grad_value, "am"),
    "reciprocal": (reciprocal_forward, "a"),
    "reciprocal_grad_self": (reciprocal_grad_self, "aa"),
    "rsqrt": (rsqrt_forward, "a"),
    "rsqrt_grad_self": (rsqrt_grad_self, "aa"),
    "expm1": (expm1_forward, "a"),
    "expm1_grad_self": (expm1_grad_self, "aa"),
    "log1p": (log1p_forward, "a"),
    "log1p_grad_self": (log1p_grad_self, "aa"),
    "erf": (erf_forward, "a"),
    "erf_grad_self": (erf_grad_self, "aa"),
    "abs": (abs_forward, "a"),
    "abs_grad_self": (abs_grad_self, "aa"),
    "sin": (sin_forward, "a"),
    "sin_grad_self": (sin_grad_self, "aa"),
    "cos": (cos_forward, "a"),
    "cos_grad_self": (cos_grad_self, "aa"),
}
