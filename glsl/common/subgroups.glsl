// The part of GLSL's language layer for subgroups. The prelude asks for the extension.

// The value of the invocation at that place in this one's subgroup.
#define from_subgroup(value, place) subgroupShuffle(value, uint(place))

// For tensorop 0.3
