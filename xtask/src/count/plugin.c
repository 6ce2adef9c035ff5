// A plugin for QEMU 7.2 that prints how many guest instructions a program ran.
#include <inttypes.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>

// Debian ships no header for this interface.
struct block;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void *), void *);
size_t qemu_plugin_tb_n_insns(const struct block *);

enum { NO_REGISTERS = 0 };
int qemu_plugin_version = 1;

// QEMU's own inline counter is faster, but loses counts when two threads run at once.
static _Atomic uint64_t total;

static void executed(unsigned, void *instructions) { total += (uintptr_t)instructions; }

static void translated(uint64_t, struct block *block) {
    void *instructions = (void *)qemu_plugin_tb_n_insns(block);
    qemu_plugin_register_vcpu_tb_exec_cb(block, executed, NO_REGISTERS, instructions);
}

static void exited(uint64_t, void *) { fprintf(stderr, "\n%" PRIu64 "\n", (uint64_t)total); }

int qemu_plugin_install(uint64_t id, const void *, int, char **) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_atexit_cb(id, exited, NULL);
    return 0;
}
