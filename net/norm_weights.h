// The tensors of a norm, under PyTorch's names.
#ifndef VOXLACE_NET_NORM_WEIGHTS_H
#define VOXLACE_NET_NORM_WEIGHTS_H

#include "net/loader.h"

// The batch norm of the node's last pass; all NULL if it has none.
vlx_status vlx_loader_read_norm(vlx_loader *loader, const vlx_node *node, vlx_batch_norm *norm);
// Keeps the first `count` of a norm's weight, bias, mean and variance as the node's parameters.
// `wrapper` goes before their suffixes. With `as_rows`, random ones are [1, channels].
vlx_status vlx_loader_keep_norm(vlx_loader *loader, vlx_node *node, const char *layer,
                                const char *wrapper, int count, bool as_rows);

#endif
