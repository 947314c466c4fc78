#include <assert.h>
#include <stdio.h>

#include "ring.h"

int main(void) {
    struct ring ring = {0};
    unsigned char in = 0, out = 0, byte;
    for (int round = 0; round < 20; round++) {
        while (in - out < RING_CAPACITY) assert(ring_push(&ring, in++));
        assert(!ring_push(&ring, 255));
        for (int n = 0; n < 3; n++) assert(ring_pop(&ring, &byte) && byte == out++);
    }
    while (out < in) assert(ring_pop(&ring, &byte) && byte == out++);
    assert(!ring_pop(&ring, &byte));
    puts("Every check has run.");
}
