//! The variables to decide next: a heap with those of recent conflicts on top.

const DECAY: f64 = 0.95;
const OUTSIDE: usize = usize::MAX;

#[derive(Debug)]
pub(super) struct Order {
    activities: Vec<f64>,
    increment: f64,
    heap: Vec<usize>,
    places: Vec<usize>,
}

impl Order {
    /// At first, earlier variables come first.
    pub fn new(count: usize) -> Self {
        let activities = (0..count).map(|variable| 1e-3 / (variable + 1) as f64).collect();
        Self {
            activities,
            increment: 1.0,
            heap: (0..count).collect(),
            places: (0..count).collect(),
        }
    }

    pub fn insert(&mut self, variable: usize) {
        if self.places[variable] == OUTSIDE {
            self.heap.push(variable);
            self.raise(variable, self.heap.len() - 1);
        }
    }

    pub fn bump(&mut self, variable: usize) {
        self.activities[variable] += self.increment;
        if self.places[variable] != OUTSIDE {
            self.raise(variable, self.places[variable]);
        }
    }

    pub fn decay(&mut self) {
        self.increment /= DECAY;
        if self.increment > 1e100 {
            self.activities.iter_mut().for_each(|activity| *activity /= self.increment);
            self.increment = 1.0;
        }
    }

    /// Removes variables from the top until one `is_open`.
    pub fn pop(&mut self, is_open: impl Fn(usize) -> bool) -> Option<usize> {
        loop {
            let (top, last) = (*self.heap.first()?, self.heap.pop()?);
            if top != last {
                self.sink(last);
            }
            self.places[top] = OUTSIDE;
            if is_open(top) {
                return Some(top);
            }
        }
    }

    fn put(&mut self, variable: usize, place: usize) {
        (self.heap[place], self.places[variable]) = (variable, place);
    }

    fn raise(&mut self, variable: usize, mut place: usize) {
        while place > 0 && self.activities[self.heap[(place - 1) / 2]] < self.activities[variable] {
            self.put(self.heap[(place - 1) / 2], place);
            place = (place - 1) / 2;
        }
        self.put(variable, place);
    }

    /// Puts `variable` on top, and lets it down to its place.
    fn sink(&mut self, variable: usize) {
        let mut place = 0;
        while let Some(&left) = self.heap.get(2 * place + 1) {
            let right = self.heap.get(2 * place + 2);
            let is_right =
                right.is_some_and(|&right| self.activities[right] > self.activities[left]);
            let child = 2 * place + 1 + usize::from(is_right);
            if self.activities[self.heap[child]] <= self.activities[variable] {
                break;
            }
            self.put(self.heap[child], place);
            place = child;
        }
        self.put(variable, place);
    }
}
