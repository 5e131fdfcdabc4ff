/* Tensors, and descriptors in memory. */
#include "alignpool_private.h"

static uint32_t round_up(int32_t bytes, uint32_t unit) { return ((uint32_t)bytes + unit - 1) / unit * unit; }

alignpool_tensor alignpool_contiguous(uint32_t address, int32_t images, int32_t height, int32_t width,
                                      int32_t channels) {
  alignpool_tensor tensor = {.address = address, .images = images, .height = height, .width = width};
  tensor.channels = channels;
  tensor.pixel_stride = (uint32_t)channels;
  tensor.row_stride = tensor.pixel_stride * (uint32_t)width;
  tensor.image_stride = tensor.row_stride * (uint32_t)height;
  return tensor;
}

alignpool_tensor alignpool_dense(const alignpool_build *build, uint32_t address, int32_t images, int32_t height,
                                 int32_t width, int32_t channels) {
  const int32_t padded = (int32_t)round_up(channels, build->features.lanes);
  alignpool_tensor tensor = alignpool_contiguous(address, images, height, width, padded);
  tensor.channels = channels;
  return tensor;
}

alignpool_tensor alignpool_plane(const alignpool_build *build, uint32_t address, int32_t images, int32_t height,
                                 int32_t width) {
  alignpool_tensor plane = alignpool_dense(build, address, images, height, width, 1);
  plane.pixel_stride = 1;
  plane.row_stride = round_up(width, 2 * build->features.lanes); /* the packed mode reads words in pairs */
  plane.image_stride = plane.row_stride * (uint32_t)height;
  return plane;
}

/* Bytes from the start of the first of `count` parts to the end of the last. */
static uint64_t span(int32_t count, uint32_t stride, uint64_t part) {
  return count ? (uint64_t)(count - 1) * stride + part : 0;
}

static uint64_t row_bytes(const alignpool_tensor *t) { return span(t->width, t->pixel_stride, (uint64_t)t->channels); }
static uint64_t image_bytes(const alignpool_tensor *t) { return span(t->height, t->row_stride, row_bytes(t)); }
static uint64_t tensor_bytes(const alignpool_tensor *t) { return span(t->images, t->image_stride, image_bytes(t)); }

alignpool_error alignpool__check_tensor(alignpool_chain *chain, const alignpool_tensor *t) {
  const int32_t least_code = t->is_unsigned ? 0 : -128;
  REQUIRE(t->images >= 0 && t->channels > 0, "a tensor needs 0 or more images and 1 or more channels");
  REQUIRE(within(t->height, 1, MAX_SIDE) && within(t->width, 1, MAX_SIDE),
          "height and width must be 1 to " TEXT(MAX_SIDE));
  REQUIRE(t->pixel_stride >= (uint32_t)t->channels && (t->height == 1 || t->row_stride >= row_bytes(t)) &&
              (t->images <= 1 || t->image_stride >= image_bytes(t)),
          "a tensor's strides make its pixels overlap");
  REQUIRE(t->address + tensor_bytes(t) <= address_space(&chain->build), "a tensor ends past the last address");
  REQUIRE(within(t->zero_point, least_code, least_code + 255), "a zero point is not a code of its tensor's type");
  return ALIGNPOOL_OK;
}

static alignpool_error place(alignpool_chain *chain, alignpool_job_tensor *fields, const alignpool_tensor *t) {
  const uint32_t bits = t->address | t->pixel_stride | t->row_stride | t->image_stride;
  REQUIRE(bits % chain->build.features.lanes == 0, "a tensor's address and strides must be multiples of the lanes");
  *fields = (alignpool_job_tensor){t->address, t->pixel_stride, t->row_stride, t->image_stride};
  return ALIGNPOOL_OK;
}

/* Gives a job its tensors, and lets the chain write the output. */
alignpool_error alignpool__bind(alignpool_chain *chain, alignpool_job *job, const alignpool_tensor *input,
                                const alignpool_tensor *output) {
  const alignpool_limits *limits = &chain->build.limits;
  TRY(place(chain, &job->source, input));
  TRY(place(chain, &job->target, output));
  SUPPORT(output->channels < power_of_two(limits->channel_bits), "too many channels for one job");
  SUPPORT(output->images < power_of_two(limits->item_bits), "too many images or boxes for one job");
  job->channels = (uint32_t)output->channels;
  job->items = (uint32_t)output->images;
  if (output->images) {
    const uint32_t last = (uint32_t)(output->address + tensor_bytes(output) - 1);
    if (output->address < chain->first_written) chain->first_written = output->address;
    if (last > chain->last_written) chain->last_written = last;
  }
  return ALIGNPOOL_OK;
}

static void put_bits(uint8_t *bytes, unsigned bit, unsigned width, uint64_t value) {
  value = (value & (((uint64_t)1 << width) - 1)) << bit % 8;
  for (bytes += bit / 8; value; value >>= 8) *bytes++ |= (uint8_t)value;
}

/* Stores the chain's last job, byte by byte, so that the processor's byte order does not matter. */
static void store_tail(const alignpool_chain *chain) {
  uint8_t bytes[ALIGNPOOL_DESCRIPTOR_BYTES] = {0};
#define PUT(member, bit, width) put_bits(bytes, bit, width, (uint64_t)chain->tail.member);
  ALIGNPOOL_JOB_FIELDS(PUT)
  volatile uint8_t *slot = chain->memory + (chain->count - 1) * sizeof bytes;
  for (size_t index = 0; index < sizeof bytes; index++) slot[index] = bytes[index];
}

alignpool_error alignpool_chain_init(alignpool_chain *chain, const alignpool_build *build, void *memory,
                                     uint32_t address, uint32_t bytes) {
  *chain = (alignpool_chain){.build = *build, .memory = memory, .address = address, .problem = ""};
  chain->first_written = UINT32_MAX;
  REQUIRE(address % ALIGNPOOL_DESCRIPTOR_BYTES == 0,
          "a chain's address must be a multiple of " TEXT(ALIGNPOOL_DESCRIPTOR_BYTES));
  REQUIRE((uint64_t)address + bytes <= address_space(build), "the chain ends past the last address");
  chain->capacity = bytes / ALIGNPOOL_DESCRIPTOR_BYTES;
  return ALIGNPOOL_OK;
}

static int32_t even_share(int32_t total, int32_t most) { return ceil_div(total, ceil_div(total, most)); }

static void choose_tiling(const alignpool_build *build, alignpool_job *job) {
  const int32_t words = words_of(build, (int32_t)job->channels), columns = (int32_t)job->x.outputs;
  const int32_t line = power_of_two(build->limits.line_bits), longest = power_of_two(build->limits.tile_bits);
  const int32_t even = even_share(words, lesser(greater(line / columns, ALIGNPOOL_LEAST_TILE), longest >> job->packed));
  int32_t tile = even;
  while (tile >= ALIGNPOOL_LEAST_LAST_TILE && within(words % tile, 1, ALIGNPOOL_LEAST_LAST_TILE - 1)) tile--;
  if (tile < ALIGNPOOL_LEAST_LAST_TILE) tile = even;
  job->tile = (uint32_t)tile;
  job->strip = (uint32_t)even_share(columns, line / tile);
}

alignpool_error alignpool__append(alignpool_chain *chain, alignpool_job job) {
  const alignpool_build *build = &chain->build;
  const uint32_t last_address = (uint32_t)(address_space(build) - 1);
  alignpool_job_tensor *const tensors[] = {&job.source, &job.target};
  for (int index = 0; index < 2; index++) {
    alignpool_job_tensor *tensor = tensors[index];
    const uint32_t words = tensor->pixel_stride / build->features.lanes;
    SUPPORT(!(words >> build->limits.pixel_stride_bits), "a pixel stride, times the dilation, is too long");
    /* The tensor lies within the address space, so a stride beyond it is one that the job never takes. */
    tensor->pixel_stride &= last_address;
    tensor->row_stride &= last_address;
    tensor->item_stride &= last_address;
  }
  REFUSE_UNLESS(chain->count < chain->capacity, ALIGNPOOL_CHAIN_FULL, "the chain has no room for another descriptor");
  choose_tiling(build, &job);
  if (chain->count) {
    chain->tail.next = chain->address + chain->count * ALIGNPOOL_DESCRIPTOR_BYTES;
    store_tail(chain);
  }
  chain->tail = job;
  chain->count++;
  store_tail(chain);
  return ALIGNPOOL_OK;
}

/* Ends an operator. After an error, none of its jobs stays in the chain. */
alignpool_error alignpool__settle(alignpool_chain *chain, const alignpool_chain *before, alignpool_error error) {
  const char *problem = error ? chain->problem : "";
  if (error) {
    *chain = *before;
    if (chain->count) store_tail(chain);
  }
  chain->problem = problem;
  return error;
}
