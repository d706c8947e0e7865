#pragma once

namespace tensorop {

/// Watches how much of the machine's processors goes to other programs.
class LoadMeter {
 public:
  /// Their share, from 0 to 1, since construction. 0 where the system does not say.
  [[nodiscard]] double others_share() const;

 private:
  /// In the kernel's clock ticks, over all processors.
  struct Ticks {
    double all = 0;
    double others = 0;
  };
  static Ticks read();

  Ticks start_ = read();
};

}  // namespace tensorop
