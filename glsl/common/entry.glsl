// The entry point of a kernel that defines `work`. It comes last.

void main() {
  work(group_id(), local_id());
}

// For tensorop 0.3
