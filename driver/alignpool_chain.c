/* Descriptors in memory. */
#include "alignpool_private.h"

#define DESCRIPTOR_WORDS (ALIGNPOOL_DESCRIPTOR_BYTES / 4)

/* Byte by byte, so that neither the processor's byte order nor the memory's alignment matters. */
static void store(volatile uint8_t *bytes, const uint32_t *words, size_t count) {
  for (const uint32_t *end = words + count; words < end; bytes += 4) {
    const uint32_t word = *words++;
    bytes[0] = (uint8_t)word;
    bytes[1] = (uint8_t)(word >> 8);
    bytes[2] = (uint8_t)(word >> 16);
    bytes[3] = (uint8_t)(word >> 24);
  }
}

static uint8_t *slot(const alignpool_chain *chain, uint32_t index) {
  return chain->memory + index * ALIGNPOOL_DESCRIPTOR_BYTES;
}

/* Sets `next` in the chain's last descriptor, if it has one. */
static void link(const alignpool_chain *chain, uint32_t next) {
  if (chain->count) store(slot(chain, chain->count - 1) + ALIGNPOOL_NEXT_OFFSET, &next, 1);
}

static refusal push(alignpool_chain *chain, const alignpool_job *job) {
  if (chain->count == chain->capacity) return CHAIN_FULL "the chain has no room for another descriptor";
  const uint32_t words[DESCRIPTOR_WORDS] = {ALIGNPOOL_JOB_WORDS(*job)};
  store(slot(chain, chain->count), words, DESCRIPTOR_WORDS);
  link(chain, chain->address + chain->count * ALIGNPOOL_DESCRIPTOR_BYTES);
  chain->count++;
  return NULL;
}

static refusal check_strides(const alignpool_build *build, alignpool_job_tensor *tensor) {
  const uint32_t bits = tensor->address | tensor->pixel_stride | tensor->row_stride | tensor->item_stride;
  const uint32_t lanes = build->features.lanes, addresses = last_address(build);
  REQUIRE(build->features.byte_addresses || !(bits & (lanes - 1)),
          "this build has no byte addresses: addresses and strides must be multiples of the lanes");
  SUPPORT(tensor->pixel_stride >> build->limits.pixel_stride_bits < lanes,
          "a pixel stride, times the dilation, is too long");
  /* The tensor lies within the address space, so a stride beyond it is one that the job never takes. */
  tensor->pixel_stride &= addresses;
  tensor->row_stride &= addresses;
  tensor->item_stride &= addresses;
  return NULL;
}

/* Appends a job with any number of channels and items, in as many descriptors as that takes. Afterwards the job's
 * addresses, channels and items are those of the last of them. */
refusal alignpool__append(alignpool_chain *chain, alignpool_job *job) {
  const alignpool_build *build = &chain->build;
  const uint32_t channel_limit = 1u << build->limits.channel_bits, most_items = (1u << build->limits.item_bits) - 1;
  const uint32_t channels = job->channels;
  const bool boxed = job->kind == ALIGNPOOL_KIND_ROI_ALIGN || job->kind == ALIGNPOOL_KIND_ROI_POOL;
  uint32_t items = job->items, source = job->source.address, target = job->target.address;
  TRY(check_strides(build, &job->source));
  TRY(check_strides(build, &job->target));
  do {
    job->items = items < most_items ? items : most_items;
    for (uint32_t done = 0; done < channels; done += job->channels) {
      job->channels = channels - done < channel_limit ? channels - done : channel_limit / 2;
      job->source.address = source + (done << job->packed);
      job->target.address = target + done;
      alignpool__choose_tiling(build, job);
      TRY(push(chain, job));
    }
    if (boxed) job->boxes.address += job->items * job->boxes.stride;
    else source += job->items * job->source.item_stride;
    target += job->items * job->target.item_stride;
  } while (items -= job->items);
  return NULL;
}

/* Starts an operator, with a job whose fields are all 0. */
checkpoint alignpool__begin(const alignpool_chain *chain, alignpool_job *job) {
#define CLEAR(member, bit, width) job->member = 0;
  ALIGNPOOL_JOB_FIELDS(CLEAR)
  return (checkpoint){chain->count, chain->first_written, chain->last_written};
}

/* Ends an operator. After a refusal, none of its jobs stays in the chain. */
alignpool_error alignpool__settle(alignpool_chain *chain, const checkpoint *before, refusal refused) {
  chain->problem = "";
  if (!refused) return ALIGNPOOL_OK;
  chain->count = before->count;
  chain->first_written = before->first_written;
  chain->last_written = before->last_written;
  link(chain, 0);
  chain->problem = refused + 1;
  return (alignpool_error)refused[0];
}

static refusal make_room(alignpool_chain *chain, uint32_t bytes) {
  REQUIRE(chain->address % ALIGNPOOL_DESCRIPTOR_BYTES == 0,
          "a chain's address must be a multiple of " TEXT(ALIGNPOOL_DESCRIPTOR_BYTES));
  REQUIRE((uint64_t)chain->address + bytes <= (uint64_t)last_address(&chain->build) + 1,
          "the chain ends past the last address");
  chain->capacity = bytes / ALIGNPOOL_DESCRIPTOR_BYTES;
  return NULL;
}

alignpool_error alignpool_chain_init(alignpool_chain *chain, const alignpool_build *build, void *memory,
                                     uint32_t address, uint32_t bytes) {
  const checkpoint empty = {0, UINT32_MAX, 0};
  *chain = (alignpool_chain){.build = *build, .memory = memory, .address = address, .first_written = UINT32_MAX};
  return alignpool__settle(chain, &empty, make_room(chain, bytes));
}
