// Keeps a file open until stdin closes, and lets nobody replace it, as a virus scanner may.
#include <stdio.h>

int main(int count, char **arguments) {
    if (count != 2 || !fopen(arguments[1], "r")) {
        return 1;
    }
    puts("open");
    fflush(stdout);
    getchar();
    return 0;
}
