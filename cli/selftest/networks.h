// Small networks that between them use every kind of layer. Their points have four fields, and lie
// in [0, 8) x [0, 8) x [0, 2).
#ifndef VOXLACE_CLI_SELFTEST_NETWORKS_H
#define VOXLACE_CLI_SELFTEST_NETWORKS_H

#include "voxlace/voxlace.h"

enum { SELFTEST_CLASSES = 5 };

// For MinkowskiEngine's layout. The first output, "logits", has a row for each point.
void build_segmenter(vlx_builder *builder);
// The same, but narrow and with fine voxels, for many points.
void build_thin_segmenter(vlx_builder *builder);
// For spconv's.
void build_anchor_detector(vlx_builder *builder);
void build_center_detector(vlx_builder *builder);

#endif
