#include "net/norm_weights.h"

#include <stdio.h>

#include "core/error.h"

enum { SUFFIX_BYTES = 32 };

// `suffix` and `channels` must outlive the request.
static vlx_tensor_request request_norm(const vlx_loader *loader, const char *layer,
                                       const char *wrapper, int part, const int64_t *channels,
                                       char suffix[SUFFIX_BYTES]) {
  static const struct {
    const char *suffix;
    float low, high, initial;
  } parts[] = {
      [VLX_WEIGHT] = {"weight", 0.6F, 1.0F, 1},
      [VLX_BIAS] = {"bias", -0.1F, 0.2F, 0},
      [VLX_MEAN] = {"running_mean", -0.1F, 0.1F, 0},
      [VLX_VARIANCE] = {"running_var", 0.8F, 1.2F, 1},
  };
  snprintf(suffix, SUFFIX_BYTES, "%s%s", wrapper, parts[part].suffix);
  const bool trains = loader->graph->trains;
  return (vlx_tensor_request){layer,
                              suffix,
                              1,
                              channels,
                              trains ? parts[part].initial : parts[part].low,
                              trains ? parts[part].initial : parts[part].high};
}

vlx_status vlx_loader_read_norm(vlx_loader *loader, const vlx_node *node, vlx_batch_norm *norm) {
  *norm = (vlx_batch_norm){.eps = node->finish.eps};
  if (!node->finish.norm) return VLX_OK;
  const float **values[] = {&norm->weight, &norm->bias, &norm->mean, &norm->variance};
  const char *wrapper = vlx_is_wrapped(loader->graph, node) ? "bn." : "";
  const int64_t channels = node->channels;
  for (int part = 0; part < VLX_NODE_PARAMETERS; part++) {
    char suffix[SUFFIX_BYTES];
    const vlx_tensor_request request =
        request_norm(loader, node->finish.norm, wrapper, part, &channels, suffix);
    VLX_TRY(vlx_loader_read(loader, &request, values[part]));
  }
  return VLX_OK;
}

vlx_status vlx_loader_keep_norm(vlx_loader *loader, vlx_node *node, const char *layer,
                                const char *wrapper, int count, bool as_rows) {
  const int64_t row[] = {1, node->channels};
  for (int part = 0; part < count; part++) {
    char suffix[SUFFIX_BYTES];
    vlx_tensor_request request = request_norm(loader, layer, wrapper, part, row + !as_rows, suffix);
    request.rank += as_rows;
    VLX_TRY(vlx_loader_keep(loader, &request, part <= VLX_BIAS, &node->parameters[part]));
  }
  return VLX_OK;
}
