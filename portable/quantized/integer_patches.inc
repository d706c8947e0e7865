// The im2col matrix of a convolution's bytes. Each image and group has one, with a row for each channel and tap and a
// column for each output pixel. Padding is the zero point.
//
// From the host:
//   B_TYPE, AXES                       of the images; their spatial axes
//   arg_channels, arg_pixels, arg_all_taps  channels in a group, pixels in an input plane, and taps
//   arg_input(axis), arg_output(axis)  the images' extents
//   arg_taps(axis), arg_stride(axis), arg_dilation(axis), arg_pad(axis)  the window

INLINE uint patch_byte(CONTEXT int matrix, int k, int pixel, uint padding) {
  int channel = over_all_taps(k);
  int tap = k - channel * arg_all_taps;
  int index = (matrix * arg_channels + channel) * arg_pixels;
  int pitch = 1;
  UNROLL for (int axis = AXES - 1; axis >= 0; --axis) {
    int outer_pixel = axis == 0 ? 0 : over_output(axis, pixel);
    int outer_tap = axis == 0 ? 0 : over_taps(axis, tap);
    int place = (pixel - outer_pixel * arg_output(axis)) * arg_stride(axis) +
                (tap - outer_tap * arg_taps(axis)) * arg_dilation(axis) - arg_pad(axis);
    bool inside = within(place, arg_input(axis)) && index >= 0;
    index = inside ? index + place * pitch : -1;
    pitch *= arg_input(axis);
    pixel = outer_pixel;
    tap = outer_tap;
  }
  return index >= 0 ? ELEMENT(b, B_TYPE, index).x : padding;
}

// For tensorop 0.3
