/* ALIGNPOOL_BARRIER(): no access to memory or to a device passes it, in either direction.
 *
 * A compiler's own barrier orders memory among processors only. On RISC-V and Arm it would let the write that starts
 * a chain reach the block before the descriptors reach memory. A port may define its own when it compiles the driver.
 */
#ifndef ALIGNPOOL_BARRIER

#if !defined(__GNUC__) && !defined(__clang__)
#error "define ALIGNPOOL_BARRIER() as a barrier that orders memory against devices"

#elif defined(__riscv)
#define ALIGNPOOL_BARRIER() __asm__ __volatile__("fence iorw, iorw" ::: "memory")

#elif defined(__aarch64__) || (defined(__arm__) && (__ARM_ARCH >= 7 || defined(__ARM_ARCH_6M__)))
#define ALIGNPOOL_BARRIER() __asm__ __volatile__("dsb sy" ::: "memory")

#elif defined(__arm__) && __ARM_ARCH == 6 && (!defined(__thumb__) || defined(__thumb2__))
/* Armv6 has DSB as an operation of the system coprocessor. */
#define ALIGNPOOL_BARRIER() __asm__ __volatile__("mcr p15, 0, %0, c7, c10, 4" ::"r"(0) : "memory")

#elif defined(__x86_64__) || defined(__SSE2__)
#define ALIGNPOOL_BARRIER() __asm__ __volatile__("mfence" ::: "memory")

#else
/* On PowerPC and MIPS this is `sync`, which covers devices. Elsewhere, check what the compiler makes of it. */
#define ALIGNPOOL_BARRIER() __sync_synchronize()
#endif

#endif
