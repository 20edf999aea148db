//! A walker on a line must reach a goal. Write one copy of your game here, and `knurl.rs` hands it to Knurl.
mod knurl;

use knurl::{Options, Outcome, Random};

const ID: &str = "@name@";
const OBSERVATION_SIZE: usize = 2;
// @if discrete@
const ACTION_COUNT: usize = 2; // Left, right.
/// Make this true, and Knurl never chooses an action that `is_legal` refuses.
const ACTION_MASKS: bool = false;
// @end@
// @if continuous@
// const ACTION_SIZE: usize = 1; // The walker's speed.
// const ACTION_LOW: [f32; ACTION_SIZE] = [-1.0];
// const ACTION_HIGH: [f32; ACTION_SIZE] = [1.0];
// @end@
const MAX_EPISODE_STEPS: u32 = 50;
const OPTION_NAMES: &[&str] = &["cells"];
/// Make this false once `Game` holds a reference, a collection or a handle.
const PLAIN_STATE: bool = true;

#[derive(Clone, Default)]
struct Game {
    cells: u32,
    walker: f32,
    goal: f32,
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
        let start = self.random.below(self.cells);
        self.walker = start as f32;
        self.goal = ((start + 1 + self.random.below(self.cells - 1)) % self.cells) as f32;
    }

    // @if discrete@
    fn is_legal(&self, _action: usize) -> bool {
        true
    }

    fn step(&mut self, action: usize) -> Outcome {
        self.walk(if action == 1 { 1.0 } else { -1.0 })
    }
    // @end@
    // @if continuous@
    // fn step(&mut self, action: [f32; ACTION_SIZE]) -> Outcome {
    //     self.walk(action[0])
    // }
    // @end@

    fn walk(&mut self, distance: f32) -> Outcome {
        self.walker = (self.walker + distance).clamp(0.0, (self.cells - 1) as f32);
        let arrived = (self.walker - self.goal).abs() <= 0.5;
        Outcome {
            reward: if arrived { 1.0 } else { -0.02 },
            terminated: arrived,
            truncated: false,
        }
    }

    /// Any units will do, unless the config names its net: then keep near -1 to 1.
    fn observe(&self) -> [f32; OBSERVATION_SIZE] {
        [self.walker, self.goal].map(|place| place / self.cells as f32)
    }
}
