// Convolutions and pooling, as each library means them.
#include "core/context.h"
#include "core/integer.h"
#include "net/json/reader.h"

typedef struct conv_text {
  vlx_layer_text *text;
  vlx_conv_layer layer;
  bool pools;
  vlx_reduction reduction;
  bool dense;
  int32_t dims;
  int32_t *offsets;  // From the context's allocator.
} conv_text;

static int32_t on_axis(const vlx_axes *axes, int32_t axis) {
  return axes->count == 0 ? 1 : axes->values[axes->count == 1 ? 0 : axis];
}

static const vlx_allocator *allocator_of(const conv_text *self) {
  return &self->text->reader->builder->graph.context->allocator;
}

// Makes the region custom, with room for `count` offsets.
static bool reserve_offsets(conv_text *self, size_t count) {
  vlx_object *object = &self->text->object;
  if (count < 1 || count > VLX_MAX_TAPS)
    vlx_object_refuse(object, "a kernel must have 1 to %d taps", VLX_MAX_TAPS);
  if (object->status != VLX_OK) return false;
  self->offsets = vlx_allocate(allocator_of(self), count * self->dims * sizeof(int32_t));
  if (!self->offsets) object->status = VLX_ERROR_MEMORY;
  self->layer.region.shape = VLX_REGION_CUSTOM;
  self->layer.region.offsets = self->offsets;
  self->layer.region.offset_count = (int32_t)count;
  return self->offsets != NULL;
}

static void read_shape(conv_text *self) {
  vlx_object *object = &self->text->object;
  const json_t *offsets = vlx_object_take(object, "offsets");
  if (!offsets) {
    vlx_object_require(object, "size");
    self->layer.region.size = vlx_object_axes(object, "size");
    if (vlx_object_bool(object, "cross")) self->layer.region.shape = VLX_REGION_CROSS;
    return;
  }
  if (!reserve_offsets(self, json_array_size(offsets))) return;
  for (size_t i = 0; i < json_array_size(offsets); i++) {
    const int32_t count = vlx_json_ints(object, "offsets", json_array_get(offsets, i), self->dims,
                                        self->offsets + i * self->dims);
    if (count != self->dims) vlx_object_refuse(object, "each offset needs %d values", self->dims);
  }
}

static conv_text start(vlx_layer_text *text, bool pools) {
  const vlx_node *in = vlx_text_input(text);
  conv_text self = {.text = text, .pools = pools, .dense = in->kind != VLX_SPARSE};
  self.dims = self.dense ? 2 : in->map->key.dims;
  if (pools) {
    self.reduction = vlx_text_reduction(text);
  } else {
    vlx_object_require(&text->object, "channels");
    self.layer.channels = vlx_object_int(&text->object, "channels", 0);
    self.layer.bias = vlx_object_bool(&text->object, "bias");
    self.layer.groups = vlx_object_int(&text->object, "groups", 1);
  }
  read_shape(&self);
  return self;
}

static vlx_value finish(conv_text *self) {
  int32_t taps = 0;
  if (self->text->object.status == VLX_OK &&
      vlx_region_taps(&self->layer.region, self->dims, &taps) == VLX_OK) {
    vlx_text_spend(self->text, VLX_COST_OFFSETS, taps * self->dims);
    vlx_text_spend_weights(self->text, taps, self->layer.channels, VLX_MAX(self->layer.groups, 1));
  }
  vlx_builder *builder = vlx_text_builder(self->text);
  const vlx_pool_layer pool = {self->reduction, self->layer.region, self->layer.onto};
  const vlx_value value = self->pools ? vlx_layer_pool(builder, self->text->in, &pool)
                                      : vlx_layer_conv(builder, self->text->in, &self->layer);
  vlx_release(allocator_of(self), self->offsets);
  const vlx_axes *size = &self->layer.region.size;
  vlx_text_spend_sides(self->text, value, VLX_MAX(on_axis(size, 0), on_axis(size, 1)));
  return value;
}

// TorchSparse 1 is MinkowskiEngine's rule, with even sizes covering -k/2 + 1 ... k/2.
static void follow_torchsparse1(conv_text *self) {
  vlx_region *region = &self->layer.region;
  region->padding.count = self->dims;
  for (int32_t axis = 0; axis < self->dims; axis++) {
    const int64_t size = on_axis(&region->size, axis);
    const int32_t stride = on_axis(&region->stride, axis);
    const int64_t padding = (size - 1) / 2 * on_axis(&region->dilation, axis);
    region->padding.values[axis] = vlx_fits_int32(padding) ? (int32_t)padding : -1;
    if (stride == 1 || stride == size) continue;
    vlx_object_refuse(&self->text->object,
                      "TorchSparse 1 clips the outputs of a stride that differs "
                      "from the size by each scan's extent, which is not supported");
  }
}

// Without a stride, TorchSparse 2 stays on its input; even sizes then cover 0 ... k - 1, which no
// submanifold cube does. The offsets are listed in its tap order.
static void follow_torchsparse2(conv_text *self) {
  vlx_region *region = &self->layer.region;
  int64_t taps = 1;
  bool odd = true;
  for (int32_t axis = 0; axis < self->dims; axis++) {
    const int32_t size = on_axis(&region->size, axis);
    if (on_axis(&region->stride, axis) != 1) return;
    taps = VLX_MIN(taps * VLX_MAX(size, 0), INT32_MAX);
    odd &= size % 2 == 1;
  }
  region->rule = VLX_RULE_SUBMANIFOLD;
  if (odd || !reserve_offsets(self, taps)) return;
  for (int32_t tap = 0; tap < taps; tap++) {
    for (int32_t axis = self->dims - 1, rest = tap; axis >= 0; axis--) {
      const int32_t size = on_axis(&region->size, axis);
      self->offsets[tap * self->dims + axis] = rest % size - (size % 2 ? size / 2 : 0);
      rest /= size;
    }
  }
}

static vlx_value read_directed(conv_text self, vlx_direction direction, bool submanifold) {
  vlx_layer_text *text = self.text;
  vlx_object *object = &text->object;
  vlx_region *region = &self.layer.region;
  const vlx_dialect dialect = self.dense ? VLX_DIALECT_SPCONV2 : text->reader->dialect;
  region->direction = direction;
  region->dilation = vlx_object_axes(object, "dilation");
  if (!submanifold) region->stride = vlx_object_axes(object, "stride");
  if (!submanifold) self.layer.onto = vlx_text_value(text, "onto");
  const bool torchsparse =
      dialect == VLX_DIALECT_TORCHSPARSE1 || dialect == VLX_DIALECT_TORCHSPARSE2;
  if (torchsparse && (region->shape != VLX_REGION_CUBE ||
                      (region->size.count > 1 && region->size.count != self.dims))) {
    vlx_object_refuse(object, "TorchSparse takes a \"size\" of 1 or %d values, and no other shape",
                      self.dims);
  }
  if (dialect == VLX_DIALECT_MINKOWSKI) {
    region->expand = !submanifold && vlx_object_bool(object, "expand");
  } else if (dialect == VLX_DIALECT_TORCHSPARSE1) {
    follow_torchsparse1(&self);
  } else {
    region->rule = submanifold ? VLX_RULE_SUBMANIFOLD : VLX_RULE_SPCONV;
    if (!submanifold) region->padding = vlx_object_axes(object, "padding");
    if (direction == VLX_TRANSPOSED)
      region->output_padding = vlx_object_axes(object, "output_padding");
    if (dialect == VLX_DIALECT_TORCHSPARSE2) follow_torchsparse2(&self);
    // Its transposed layers undo a strided one.
    if (dialect == VLX_DIALECT_TORCHSPARSE2 && direction == VLX_TRANSPOSED &&
        region->rule == VLX_RULE_SPCONV) {
      region->direction = VLX_INVERSE;
    }
  }
  return finish(&self);
}

vlx_value vlx_read_conv(vlx_layer_text *text) {
  return read_directed(start(text, false), VLX_FORWARD, false);
}

vlx_value vlx_read_submanifold_conv(vlx_layer_text *text) {
  return read_directed(start(text, false), VLX_FORWARD, true);
}

vlx_value vlx_read_transposed_conv(vlx_layer_text *text) {
  return read_directed(start(text, false), VLX_TRANSPOSED, false);
}

vlx_value vlx_read_inverse_conv(vlx_layer_text *text) {
  conv_text self = start(text, false);
  self.layer.region.rule = VLX_RULE_SPCONV;
  self.layer.region.direction = VLX_INVERSE;
  return finish(&self);
}

vlx_value vlx_read_pool(vlx_layer_text *text) {
  return read_directed(start(text, true), VLX_FORWARD, false);
}

vlx_value vlx_read_transposed_pool(vlx_layer_text *text) {
  return read_directed(start(text, true), VLX_TRANSPOSED, false);
}
