/* Reads pairs of a state and its scores from a file, and prints the guard's answers. */

#define MY_ROBOT_DECLARATIONS_ONLY
#include "guard.c"

#include <stdio.h>

int main(void) {
    double query[MY_ROBOT_INPUTS + MY_ROBOT_OUTPUTS];
    FILE *queries = fopen("queries", "rb");
    while (queries && fread(query, sizeof query, 1, queries) == 1) {
        int status = my_robot_status(query);
        const char *name = status == MY_ROBOT_SAFE        ? "Safe"
                           : status == MY_ROBOT_VIOLATING ? "Violating"
                           : status == MY_ROBOT_OUTSIDE   ? "Outside"
                           : status == MY_ROBOT_UNDECIDED ? "Undecided"
                                                          : "?";
        int action = my_robot_best_action(query, query + MY_ROBOT_INPUTS);
        printf("%s %d %d\n", name, my_robot_is_safe(query), action);
    }
    return 0;
}
