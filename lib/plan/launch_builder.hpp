#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plan/plan.hpp"

namespace tensorop {

/// Gathers a kernel's buffers, definitions and arguments by name, so that neither side counts positions.
/// A definition is compiled in; an argument is not, unless the settings say `fixed`.
class LaunchBuilder {
 public:
  LaunchBuilder(std::string_view kernel, const LaunchSettings& settings);
  template <KernelSettings Settings>
  explicit LaunchBuilder(const Settings& settings) : LaunchBuilder(Settings::name, settings) {}

  /// A buffer as an array of a type of the dialect. A kernel's first buffer is its output.
  void reads(std::string_view name, ValueId buffer, std::string_view type = "uint");
  void writes(std::string_view name, ValueId buffer, std::string_view type = "uint");
  /// A buffer that is accessed `lanes` elements at a time, with NAME_BYTES and NAME_CHUNK.
  void reads_chunks(std::string_view name, ValueId buffer, int element_bytes, int lanes);
  void writes_chunks(std::string_view name, ValueId buffer, int element_bytes, int lanes);
  /// The same for `output`, in a kernel that stores through linked_output.inc. Without `with_operands`, it
  /// takes only a formula of its own results, which keeps their size.
  void writes_linkable(ValueId buffer, int element_bytes, int lanes, bool with_operands = true);
  /// Buffers for LOAD_NTH_INPUT, each with the bytes of one load.
  void reads_numbered(std::span<const ValueId> buffers, std::span<const std::int64_t> chunk_bytes);
  /// One buffer as several arrays, each with its length in words. It needs `Features::buffer_members`.
  void reads_members(const std::vector<std::pair<std::string, std::int64_t>>& members, ValueId buffer);
  /// Declares the UpcomingBuffers, as upcoming0 and so on, with arg_upcoming_bytes(i).
  void prefetches(ValueId stand_in);
  [[nodiscard]] std::int64_t buffer_count() const { return std::ssize(buffers_); }
  /// An array that a group shares.
  void local_array(std::string_view name, std::string_view type, std::int64_t size);

  void define(std::string_view name, std::string_view text);
  void define(std::string_view name, std::int64_t value);
  /// As 1 or 0.
  void define_flag(std::string_view name, bool is_on) { define(name, is_on ? 1 : 0); }
  /// NAME(i), which is a constant wherever i is.
  void define_list(std::string_view name, std::span<const std::int64_t> values);
  /// NAME_TYPE, as types.inc takes it.
  void define_type(std::string_view name, DType type);
  /// A literal of the float type that `type` is computed in.
  void define_real(std::string_view name, DType type, double number);
  /// The file for `#include NAME`.
  void define_file(std::string_view name, std::string_view stem);
  /// Throws `unsupported` where the device cannot hold an element in a register, or cannot compute with it.
  void require_bits(DType type, const Features& features);
  void require_arithmetic(DType type, const Features& features);
  void relies_on(FastPath path) { fast_path_ = path; }
  /// Says that an address may depend on what an earlier launch wrote.
  void follows_indices() { follows_indices_ = true; }

  /// arg_NAME, or arg_NAME(i).
  void argument(std::string_view name, std::int64_t value);
  void arguments(std::string_view name, std::span<const std::int64_t> values);
  /// arg_NAME, for a word that is no index.
  void bits_argument(std::string_view name, std::uint32_t bits);
  /// arg_NAME(i), for such words.
  void bits_arguments(std::string_view name, std::span<const std::uint32_t> words);
  /// arg_NAME_low and arg_NAME_high.
  void element_argument(const std::string& name, Bits bits);
  /// As `argument`, with over_NAME(n) or over_NAME(i, n) for dividing by it.
  void divisor(std::string_view name, std::int64_t value);
  void divisors(std::string_view name, std::span<const std::int64_t> values);

  /// What writes_linkable was given.
  struct LinkableOutput {
    int element_bytes = 0;
    int lanes = 0;
    bool with_operands = false;
  };
  [[nodiscard]] const LinkableOutput& linkable_output() const { return linkable_; }
  /// Has the first buffer be another one, of elements of this size.
  void redirect_output(ValueId buffer, int element_bytes);
  [[nodiscard]] bool defines(std::string_view name) const;

  /// `scratch_words` is the size of a local array of words, called `scratch`, that a kernel lays out itself.
  [[nodiscard]] Launch for_groups(std::int64_t groups, std::int64_t scratch_words = 0) const;
  [[nodiscard]] Launch for_items(std::int64_t items) const;

 private:
  void bind(std::string_view access, std::string_view name, ValueId buffer, std::string_view type);
  void define_chunks(std::string_view name, int element_bytes, int lanes);
  void push_divisor(std::int64_t value);

  Kernel kernel_;
  Arguments arguments_;
  std::vector<ValueId> buffers_;
  std::vector<ValueId> written_;
  std::string declared_buffers_;
  std::string declared_arrays_;
  LinkableOutput linkable_;
  std::optional<UpcomingBuffers> upcoming_;
  bool fixed_;
  bool follows_indices_ = false;
  FastPath fast_path_ = FastPath::none;
};

/// As types.inc has it.
int type_number(DType type);

/// The type of a buffer that is accessed in chunks of this size.
std::string_view chunk_type(std::int64_t chunk_bytes);

/// OpenCL C's unsigned type of 1, 2 or 4 bytes.
std::string_view element_type(int bytes);

}  // namespace tensorop
