/* A run-time guard, written by nnprove. Do not edit it.
 *
 *   network   @network@
 *   property  @property@
 *
 * A state is @inputs@ doubles, and there are @outputs@ scores.
 *
 *   @prefix@_status(state)
 *       @PREFIX@_SAFE or @PREFIX@_VIOLATING where that is proved over the reals.
 *       Otherwise @PREFIX@_UNDECIDED, or @PREFIX@_OUTSIDE the input region.
 *   @prefix@_is_safe(state)
 *       1 for @PREFIX@_SAFE, and 0 for all else.
 *   @prefix@_best_action(state, scores)
 *       The best action that the property allows in this state, or -1 for none.
 *
 * Compile this file once, as C99 or C++17. To use it as a header as well, define
 * @PREFIX@_DECLARATIONS_ONLY before including it. It calls no library, allocates nothing and
 * keeps no state.
 */

#ifndef @PREFIX@_DECLARED
#define @PREFIX@_DECLARED

#define @PREFIX@_INPUTS @inputs@
#define @PREFIX@_OUTPUTS @outputs@

enum { @PREFIX@_UNDECIDED = 0, @PREFIX@_SAFE = 1, @PREFIX@_VIOLATING = 2, @PREFIX@_OUTSIDE = 3 };

#ifdef __cplusplus
extern "C" {
#endif
int @prefix@_status(const double *state);
int @prefix@_is_safe(const double *state);
int @prefix@_best_action(const double *state, const double *scores);
#ifdef __cplusplus
}
#endif

#endif

#ifndef @PREFIX@_DECLARATIONS_ONLY

#include <float.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || defined(_M_FP_FAST) || \
    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "This guard must see NaN: compile it without -ffast-math and -ffinite-math-only."
#endif
#if FLT_RADIX != 2 || DBL_MANT_DIG < 53 || DBL_MAX_EXP < 1024 || FLT_MANT_DIG < 24
#error "This guard needs a double of at least 53 bits."
#endif
/* -fsingle-precision-constant would round the tables. */
typedef char @prefix@_needs_double_literals[sizeof(0.5) == sizeof(double) ? 1 : -1];

/* Offsets into the tables below, and counts. */
struct @prefix@_part { int_least32_t sides, axes, axis_count, nodes, constants, coefficients; };
struct @prefix@_rule { int_least32_t sides, forbidden, forbidden_count; };
/* A leaf has the input -1. Its counts of planes are -1 for nowhere. */
struct @prefix@_node { double cut; int_least32_t input, first, safe, violating; };

static const long @prefix@_part_count = @part_count@;
static const long @prefix@_rule_count = @rule_count@;
/* 1 if the highest score is best, -1 if the lowest is, and 0 if the rules do not say. */
static const int @prefix@_preference = @preference@;

/* Each table ends with an unused entry, because C has no empty arrays. */
static const struct @prefix@_part @prefix@_parts[] = {@parts@
    {0, 0, 0, 0, 0, 0}
};
static const struct @prefix@_rule @prefix@_rules[] = {@rules@
    {0, 0, 0}
};
static const struct @prefix@_node @prefix@_nodes[] = {@nodes@
    {0, -1, 0, -1, -1}
};
static const int_least32_t @prefix@_indices[] = {@indices@
    0
};
static const double @prefix@_doubles[] = {@doubles@
    0
};
static const float @prefix@_floats[] = {@floats@
    0
};

static int @prefix@_contains(const struct @prefix@_part *part, const double *state) {
    const double *side = @prefix@_doubles + part->sides;
    for (long input = 0; input < @PREFIX@_INPUTS; input++, side += 2) {
        if (!(side[0] <= state[input] && state[input] <= side[1])) return 0;
    }
    return 1;
}

/* The constants allow for the rounding of these sums, in any order, fused or not. */
static int @prefix@_hold(
    const struct @prefix@_part *part, long first, long count, const double *state) {
    const int_least32_t *axes = @prefix@_indices + part->axes;
    for (long plane = first; plane < first + count; plane++) {
        const float *factors = @prefix@_floats + part->coefficients + plane * part->axis_count;
        double sum = @prefix@_doubles[part->constants + plane];
        for (long axis = 0; axis < part->axis_count; axis++) {
            sum += (double)factors[axis] * state[axes[axis]];
        }
        if (!(sum > 0)) return 0;
    }
    return count >= 0;
}

int @prefix@_status(const double *state) {
    int status = @PREFIX@_OUTSIDE;
    for (long input = 0; input < @PREFIX@_INPUTS; input++) {
        if (state[input] != state[input]) return @PREFIX@_UNDECIDED;
    }
    for (long index = 0; index < @prefix@_part_count; index++) {
        const struct @prefix@_part *part = @prefix@_parts + index;
        const struct @prefix@_node *root = @prefix@_nodes + part->nodes;
        const struct @prefix@_node *node = root;
        long after_safe;
        if (!@prefix@_contains(part, state)) continue;
        while (node->input >= 0) node = root + node->first + (state[node->input] > node->cut);
        if (@prefix@_hold(part, node->first, node->safe, state)) return @PREFIX@_SAFE;
        after_safe = node->first + (node->safe > 0 ? node->safe : 0);
        if (@prefix@_hold(part, after_safe, node->violating, state)) return @PREFIX@_VIOLATING;
        status = @PREFIX@_UNDECIDED;
    }
    return status;
}

int @prefix@_is_safe(const double *state) {
    return @prefix@_status(state) == @PREFIX@_SAFE;
}

static int @prefix@_forbids(const struct @prefix@_rule *rule, const double *state, long action) {
    const double *side = @prefix@_doubles + rule->sides;
    int listed = 0;
    for (long index = 0; index < rule->forbidden_count; index++) {
        if (@prefix@_indices[rule->forbidden + index] == action) listed = 1;
    }
    if (!listed) return 0;
    /* A NaN is never beyond a side, and an infinity is not beyond an unbounded one. */
    for (long input = 0; input < @PREFIX@_INPUTS; input++, side += 2) {
        double value = state[input];
        if (value > DBL_MAX) value = DBL_MAX;
        if (value < -DBL_MAX) value = -DBL_MAX;
        if (value < side[0] || value > side[1]) return 0;
    }
    return 1;
}

int @prefix@_best_action(const double *state, const double *scores) {
    long best = -1;
    if (@prefix@_preference == 0) return -1;
    for (long action = 0; action < @PREFIX@_OUTPUTS; action++) {
        const double score = scores[action];
        int wins = score == score;
        if (best >= 0) wins = @prefix@_preference < 0 ? score < scores[best] : score > scores[best];
        for (long index = 0; wins && index < @prefix@_rule_count; index++) {
            wins = !@prefix@_forbids(@prefix@_rules + index, state, action);
        }
        if (wins) best = action;
    }
    return (int)best;
}

#endif
