// Counts as the accumulators of group_scan.inc.

#define Acc uint
#define IDENTITY 0u
#define combine(a, b) ((a) + (b))
#include "group_scan.inc"

// For tensorop 0.3
