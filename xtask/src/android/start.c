// Where an Android program begins. It hands the kernel's arguments to Bionic, which calls main.

typedef void (*initialiser)(void);

// The dynamic linker runs a program's initialisers, and Rust has no finalisers, so this stays empty.
struct structors {
    initialiser *preinit, *init, *fini;
    unsigned long preinit_count, init_count, fini_count;
};

int main(int count, char **arguments, char **environment);
void __libc_init(void *stack, void (*on_exit)(void), int (*entry)(int, char **, char **),
                 const struct structors *structors);

__attribute__((used)) static void start(void *stack) {
    static const struct structors none;
    __libc_init(stack, 0, main, &none);
}

// A null frame pointer and return address end a backtrace.
#if defined(__aarch64__)
__asm__(".globl _start; .type _start, %function\n"
        "_start: mov x29, #0; mov x30, #0; mov x0, sp; b start");
#elif defined(__arm__)
__asm__(".globl _start; .type _start, %function\n"
        "_start: mov fp, #0; mov lr, #0; mov r0, sp; b start");
#elif defined(__x86_64__)
__asm__(".globl _start; .type _start, @function\n"
        "_start: xor %ebp, %ebp; mov %rsp, %rdi; and $-16, %rsp; push %rbp; jmp start");
#endif
