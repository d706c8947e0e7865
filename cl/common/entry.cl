// The entry point of a kernel that defines `work`. It comes last.

// Copies to less aligned local memory are split.
#define DECLARED(type, name, size) local type name[size] __attribute__((aligned(128)));

KERNEL ENTRY(KERNEL_PARAMETERS) {
  LOCAL_ARRAYS(DECLARED)
  work(PASS group_id(), local_id());
}

// For tensorop 0.3
