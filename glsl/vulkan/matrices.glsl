// Cooperative matrices: a subgroup holds a small matrix between its work items, and multiplies it on the device's
// matrix units. The factors are f16, and the sums f32. They are loaded from, and stored to, local arrays of uint4.
//
// From the host:
//   MATRIX_M, MATRIX_N, MATRIX_K  the shape of one product
//   NVIDIA_MATRICES               defined if the compiler or the device has only NVIDIA's first extension

#if defined(NVIDIA_MATRICES)
#define LeftMatrix fcoopmatNV<16, gl_ScopeSubgroup, MATRIX_M, MATRIX_K>
#define RightMatrix fcoopmatNV<16, gl_ScopeSubgroup, MATRIX_K, MATRIX_N>
#define SumMatrix fcoopmatNV<32, gl_ScopeSubgroup, MATRIX_M, MATRIX_N>
#define MATRIX_ORDER(by_columns) (by_columns)
#define load_matrix coopMatLoadNV
#define store_matrix coopMatStoreNV
#define multiply_add_matrices coopMatMulAddNV
#else
#define LeftMatrix coopmat<float16_t, gl_ScopeSubgroup, MATRIX_M, MATRIX_K, gl_MatrixUseA>
#define RightMatrix coopmat<float16_t, gl_ScopeSubgroup, MATRIX_K, MATRIX_N, gl_MatrixUseB>
#define SumMatrix coopmat<float, gl_ScopeSubgroup, MATRIX_M, MATRIX_N, gl_MatrixUseAccumulator>
#define MATRIX_ORDER(by_columns) ((by_columns) ? gl_CooperativeMatrixLayoutColumnMajor : gl_CooperativeMatrixLayoutRowMajor)
#define load_matrix coopMatLoad
#define store_matrix coopMatStore
#define multiply_add_matrices coopMatMulAdd
#endif

// For tensorop 0.3
