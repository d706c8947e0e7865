"""Calls of every operator in its main forms, for survey.py.

A line has the operators that share a call, a colon, and the call. Its tensors are drawn; T stands for each of
the float types, and {n} for the size's factor. An operator's further lines are its other forms.
"""

IMAGES = "T:{n}x64x56x56"
ROWS = "T:{n*256}x768"
BYTES = "u8:{n}x64x56x56"
SCALED = "0.02 u8:1:99..99"
WEIGHTS = "0.01 i8:1:0..0"
TOKENS = "T:{n}x128x768"

CALLS = f"""
max_pool average_pool lp_pool l2_pool: {IMAGES} kernel_shape=3 strides=2 pads=1
max_pool average_pool: T:{{n}}x56x56x64 kernel_shape=3 pads=1 layout=nhwc
global_max_pool global_average_pool global_lp_pool: {IMAGES}
global_average_pool: T:{{n}}x2048x7x7

strided_slice: {IMAGES} index=...,1:-1,::-2
slice: {IMAGES} starts=8 ends=40 axes=1
copy identity dropout flatten: {IMAGES}
pad: {IMAGES} pads=2 axes=2,3 mode=reflect
transpose: {IMAGES} perm=0,2,3,1
transpose: T:{{n}}x449x451 perm=0,2,1
concat: {IMAGES} T:{{n}}x32x56x56 axis=1
split: {IMAGES} split=24,40 axis=1
tile: T:{{n}}x16x56x56 repeats=1,4,1,1
expand: T:{{n*256}}x1 shape={{n*256}},768
depth_to_space space_to_depth: {IMAGES} blocksize=2
reshape: {IMAGES} shape=-1,56
squeeze: T:{{n*256}}x1x768 axes=1
unsqueeze: {ROWS} axes=0
gather: T:8192x768 i64:{{n*256}}:0..8191
gather: {ROWS} i64:384:0..767 axis=1
gather_elements: {ROWS} i64:{{n*256}}x384:0..767 axis=1
gather_nd: T:256x256x16 i64:{{n*8192}}x2:0..255
scatter_nd: {ROWS} i64:{{n*64}}x1:0..255 T:{{n*64}}x768 reduction=add
scatter_elements: {ROWS} i64:{{n*256}}x192:0..767 T:{{n*256}}x192 axis=1
max_unpool: T:{{n}}x64x28x28 i64:{{n}}x64x28x28:0..{{n*200000}} kernel_shape=2 strides=2
tensor_scatter: T:{{n}}x8x256x128 T:{{n}}x8x1x128 i64:{{n}}:0..255
trilu: T:{{n}}x448x448
reverse_sequence: T:64x{{n*4}}x768 i64:{{n*4}}:1..64
center_crop_pad: {IMAGES} shape=48,64 axes=2,3
col2im: T:{{n}}x72x3136 image_shape=56,56 block_shape=3 pads=1

shape size eye_like random_uniform_like random_normal_like: {ROWS}
range: start=0 limit={{n*200000}} delta=1 dtype=i32
constant_of_shape random_uniform random_normal: shape={{n*200000}} dtype=T
cast_like: {ROWS} bf16:1
bit_cast: f32:{{n*256}}x768 to=u32
bernoulli: {ROWS}:0..1
multinomial: {ROWS} sample_size=4

top_k: {ROWS} k=8
top_k: T:1x{{n*32000}} k=50
top_k: T:1x{{n*32000}} k={{n*32000}}
hardmax: {ROWS}
one_hot: i64:{{n*256}}:0..767 T:2 depth=768
non_max_suppression: f32:{{n}}x1000x4:0..640 f32:{{n}}x1x1000:0..1 max_output_boxes_per_class=100 \
    iou_threshold=0.5
non_zero: u8:{{n*256}}x768:0..1
compress: {ROWS} bool:{{n*256}} axis=0
unique: i64:{{n*32000}}:0..9999

abs neg sign ceil floor round reciprocal exp sin cos tan asin acos atan sinh cosh tanh asinh atanh \
    erf is_nan is_inf: {ROWS}
sqrt rsqrt log acosh: {ROWS}:1..9
not: bool:{{n*256}}x768
bitwise_not: i32:{{n*256}}x768
relu leaky_relu elu selu celu sigmoid hard_sigmoid hard_swish gelu softplus softsign mish swish: {ROWS}:-4..4
thresholded_relu shrink quick_gelu: {ROWS}:-4..4
prelu: {IMAGES} T:64x1x1
clip: {ROWS} min=0 max=6
swiglu add mul: {ROWS} {ROWS}
add sub mul div mod absdiff min max sum mean equal less less_or_equal greater greater_or_equal: \
    {ROWS} T:768:1..2
pow: {ROWS}:0..4 2.2
and or xor: bool:{{n*256}}x768 bool:768
bitwise_and bitwise_or bitwise_xor: i32:{{n*256}}x768 i32:768
bit_shift: u32:{{n*256}}x768 u32:768:0..31 direction=RIGHT
where: bool:{{n}}x1x56x56 {IMAGES} -1000
cast: {ROWS} to=bf16
quantize_linear: {ROWS} T:1:0.01..0.02 output_dtype=i8
dequantize_linear: i8:{{n*256}}x768 T:{{n*256}}:0.01..0.02 axis=0

crop_and_resize: T:2x112x112x64 f32:{{n*16}}x4:0..1 i32:{{n*16}}:0..1 crop_size=14,14
resize: T:{{n}}x16x56x56 scales=1,1,2,2 mode=linear
resize: T:{{n}}x16x56x56 scales=1,1,2,2 mode=cubic
resize: T:{{n}}x3x256x256 sizes={{n}},3,64,64 mode=linear antialias=1
grid_sample: {IMAGES} T:{{n}}x56x56x2
affine_grid: T:{{n}}x2x3 size={{n}},3,320,320
deform_conv: T:{{n}}x32x28x28 T:32x32x3x3 T:{{n}}x18x28x28 pads=1
roi_align: T:2x64x112x112 T:{{n*64}}x4:0..111 i64:{{n*64}}:0..1 output_height=7 output_width=7 \
    sampling_ratio=2
max_roi_pool: T:32x64x32x32 T:{{n*64}}x5:0..31 pooled_shape=7

reduce_sum reduce_mean reduce_max reduce_min reduce_prod reduce_l1 reduce_l2 reduce_sum_square: {ROWS} axes=1
reduce_log_sum reduce_log_sum_exp: {ROWS}:1..2 axes=1
reduce_sum reduce_mean reduce_max: {ROWS} axes=0
arg_max arg_min cum_sum cum_prod: {ROWS} axis=1
cum_sum: T:{{n*200000}} axis=0
cum_sum: {ROWS} axis=0
negative_log_likelihood_loss softmax_cross_entropy_loss: {ROWS} i64:{{n*256}}:0..767

softmax log_softmax lp_normalization: {ROWS}
softmax lp_normalization: {IMAGES} axis=1
batch_normalization: {IMAGES} T:64 T:64 T:64 T:64:0.5..2
layer_normalization: {ROWS} T:768 T:768
rms_normalization simplified_layer_normalization bias_gelu fast_gelu: {ROWS} T:768
instance_normalization: {IMAGES} T:64 T:64
group_normalization: {IMAGES} T:64 T:64 num_groups=8
lrn: {IMAGES} size=5
mean_variance_normalization: {IMAGES}

mat_mul fused_mat_mul: T:{{n*64}}x768 T:768x768
mat_mul: T:1x1024 T:1024x{{n*256}}
mat_mul: T:{{n*400}}x16x16 T:{{n*400}}x16x16
gemm: T:{{n*64}}x768 T:768x768 T:768 transB=1
fused_gemm: T:{{n*64}}x768 T:768x768 T:768 transB=1 activation=Relu
conv: T:{{n}}x64x28x28 T:64x64x3x3 pads=1
conv: {IMAGES} T:64x1x3x3 pads=1 group=64
fused_conv: T:{{n}}x64x28x28 T:64x64x3x3 pads=1 activation=Relu
conv_transpose: T:{{n}}x64x14x14 T:64x64x4x4 strides=2 pads=1
det: T:{{n*1024}}x4x4
det: f32:{{n*16}}x32x32
attention: T:{{n}}x12x128x64 T:{{n}}x12x128x64 T:{{n}}x12x128x64 is_causal=1
attention: T:{{n}}x32x1x128 T:{{n}}x8x256x128 T:{{n}}x8x256x128
rotary_embedding: T:{{n}}x12x256x64 T:{{n}}x256x32 T:{{n}}x256x32
einsum: T:{{n}}x128x12x64 T:{{n}}x128x12x64 equation=bqhd,bkhd->bhqk
einsum: {ROWS} {ROWS} equation=nd,nd->n

mat_mul_integer: u8:{{n*64}}x768 i8:768x768 u8:1
conv_integer: u8:{{n}}x64x28x28 i8:64x64x3x3 u8:1 pads=1
qlinear_mat_mul: u8:{{n*64}}x768 {SCALED} i8:768x768 {WEIGHTS} 1.0 u8:1
qlinear_conv: u8:{{n}}x64x28x28 {SCALED} i8:64x64x3x3 {WEIGHTS} 1.0 u8:1 pads=1
qgemm: u8:{{n*64}}x768 {SCALED} i8:768x768 {WEIGHTS} i32:768:-999..999 transB=1
dynamic_quantize_linear: f32:{{n*256}}x768
qlinear_add qlinear_mul: {BYTES} {SCALED} {BYTES} {SCALED} {SCALED}
qlinear_sigmoid qlinear_leaky_relu qlinear_global_average_pool qlinear_softmax: {BYTES} {SCALED} {SCALED}
qlinear_average_pool: {BYTES} {SCALED} {SCALED} kernel_shape=2 strides=2
qlinear_reduce_mean: {BYTES} {SCALED} {SCALED} axes=1
qlinear_concat: {SCALED} {BYTES} {SCALED} {BYTES} 0.03 u8:1 axis=1
qlinear_where: bool:56x56 {BYTES} {SCALED} {BYTES} 0.03 u8:1 {SCALED}

rnn: T:32x{{n}}x256 T:1x256x256:-0.05..0.05 T:1x256x256:-0.05..0.05
gru: T:32x{{n}}x256 T:1x768x256:-0.05..0.05 T:1x768x256:-0.05..0.05
lstm: T:32x{{n}}x256 T:1x1024x256:-0.05..0.05 T:1x1024x256:-0.05..0.05
causal_conv_with_state: T:{{n}}x768x256 T:768x1x4 T:768 T:{{n}}x768x3 activation=silu
linear_attention: T:{{n}}x64x256 T:{{n}}x64x256:-0.1..0.1 T:{{n}}x64x256 none T:{{n}}x64x4:-1..0 \
    T:{{n}}x64x4:0..1 q_num_heads=4 kv_num_heads=4
dft: T:{{n*96}}x1024x2 axis=1
dft: f32:{{n*96}}x1009x1 axis=1 onesided=1
stft: T:{{n}}x48000x1 T:400 frame_step=160
hann_window hamming_window blackman_window: size={{n*4096}} output_datatype=T
mel_weight_matrix: num_mel_bins=80 dft_length={{n*400}} sample_rate=16000 lower_edge_hertz=0 \
    upper_edge_hertz=8000

mat_mul_nbits: T:1x2048 u8:{{n*128}}x64x16 T:{{n*128}}x64:0.01..0.02 K=2048 N={{n*128}} block_size=32
mat_mul_nbits: T:{{n*64}}x768 u8:768x24x16 T:768x24:0.01..0.02 K=768 N=768 block_size=32
mat_mul_bnb4: T:1x2048 u8:{{n*131072}} T:{{n*4096}}:0.5..1 K=2048 N={{n*128}} block_size=64 quant_type=1
gather_block_quantized: u8:8192x384 i64:{{n*256}}:0..8191 T:8192x24:0.1..0.2 block_size=32
gemm_float8: f8e4m3fn:{{n*64}}x768 f8e4m3fn:768x768 transB=1 dtype=bf16
group_query_attention: T:{{n}}x1x960 none none T:{{n}}x3x256x64 T:{{n}}x3x256x64 i32:{{n}}:256..256 \
    num_heads=9 kv_num_heads=3 total_sequence_length=257
ms_rotary_embedding: {TOKENS} i64:1:0..0 T:128x32 T:128x32
multi_head_attention: {TOKENS} {TOKENS} {TOKENS} num_heads=12
ms_attention: T:{{n}}x64x384 T:384x1152:-0.05..0.05 T:1152 num_heads=12
qattention: u8:{{n}}x64x384:0..9 i8:384x1152 f32:1152 0.01 0.005 num_heads=12
skip_layer_normalization skip_simplified_layer_normalization: {TOKENS} {TOKENS} T:768
embed_layer_normalization: i32:{{n}}x128:0..8191 none T:8192x768 T:128x768 none T:768 T:768
mat_mul_integer_to_float: u8:{{n*64}}x768 i8:768x768 0.02 f32:768:0.01..0.02 u8:1
dynamic_quantize_mat_mul: f32:{{n*64}}x768 i8:768x768 f32:768:0.01..0.02
dynamic_quantize_lstm: f32:32x{{n}}x256 i8:1x256x1024 i8:1x256x1024 none none none none none \
    f32:1:0.0003..0.0004 i8:1:0..0 f32:1:0.0003..0.0004 i8:1:0..0
moe: T:{{n*4}}x256 T:{{n*4}}x8 T:8x512x256:-0.1..0.1 none T:8x256x512:-0.1..0.1 k=2
qmoe: T:{{n*4}}x256 T:{{n*4}}x8 u8:8x512x128 T:8x512:0.01..0.02 none u8:8x256x256 T:8x256:0.01..0.02 k=2
"""
