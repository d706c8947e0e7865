// The entry point of a kernel that defines `work`. It comes last.
//
// From the host:
//   ENTRY  the kernel's name, which GLSL has no use for

void main() {
  work(group_id(), local_id());
}

// For tensorop 0.3
