//! A walker on a line must reach a goal. Write one copy of your game here, and `knurl.rs` hands it to Knurl.
mod knurl;

use knurl::{Options, Outcome, Random};

const ID: &str = "@name@";
const OBSERVATION_SIZE: usize = 2;
const ACTION_COUNT: usize = 2; // Left, right.
const MAX_EPISODE_STEPS: u32 = 50;
const OPTION_NAMES: &[&str] = &["cells"];
/// Make this false once `Game` holds a reference, a collection or a handle.
const PLAIN_STATE: bool = true;
/// Make this true, and Knurl never chooses an action that `is_legal` refuses.
const ACTION_MASKS: bool = false;

#[derive(Clone, Default)]
struct Game {
    cells: u32,
    walker: u32,
    goal: u32,
    random: Random,
}

impl Game {
    fn new(options: &Options) -> Result<Self, String> {
        let cells = options.number("cells", 15.0)?;
        if !(2.0..=1000.0).contains(&cells) {
            return Err("cells must be 2 to 1000".into());
        }
        Ok(Self {
            cells: cells as u32,
            ..Self::default()
        })
    }

    fn reset(&mut self, seed: u64) {
        self.random = Random(seed);
        self.walker = self.random.below(self.cells);
        self.goal = (self.walker + 1 + self.random.below(self.cells - 1)) % self.cells;
    }

    fn step(&mut self, action: usize) -> Outcome {
        self.walker = match action {
            0 => self.walker.saturating_sub(1),
            _ => (self.walker + 1).min(self.cells - 1),
        };
        let arrived = self.walker == self.goal;
        Outcome {
            reward: if arrived { 1.0 } else { -0.02 },
            terminated: arrived,
            truncated: false,
        }
    }

    /// A net learns best from numbers near -1 to 1.
    fn observe(&self) -> [f32; OBSERVATION_SIZE] {
        [self.walker, self.goal].map(|cell| cell as f32 / self.cells as f32)
    }

    fn is_legal(&self, _action: usize) -> bool {
        true
    }
}
