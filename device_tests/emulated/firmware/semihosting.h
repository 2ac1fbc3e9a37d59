/* Arm semihosting: the console and files of the host, served by QEMU or a debug probe. */
#ifndef SEMIHOSTING_H
#define SEMIHOSTING_H

#include <stdint.h>
#include <string.h>

enum { HOST_READ_BINARY = 1, HOST_WRITE_BINARY = 5 };

static inline int host_call(int operation, const void *argument)
{
    register int r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static inline void host_print(const char *text) { host_call(0x04, text); }

/* Returns a handle, or -1. */
static inline int host_open(const char *path, int mode)
{
    const uintptr_t block[] = {(uintptr_t)path, (uintptr_t)mode, strlen(path)};
    return host_call(0x01, block);
}

static inline void host_write(int handle, const void *data, size_t size)
{
    const uintptr_t block[] = {(uintptr_t)handle, (uintptr_t)data, size};
    host_call(0x05, block);
}

/* Returns whether all the bytes were read. */
static inline int host_read(int handle, void *data, size_t size)
{
    const uintptr_t block[] = {(uintptr_t)handle, (uintptr_t)data, size};
    return host_call(0x06, block) == 0;
}

static inline __attribute__((noreturn)) void host_exit(int status)
{
    const uintptr_t application_exit = 0x20026;
    const uintptr_t block[] = {application_exit, (uintptr_t)status};
    for (;;) {
        host_call(0x20, block);
    }
}

#endif
