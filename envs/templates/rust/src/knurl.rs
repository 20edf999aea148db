//! Knurl's plugin ABI, version 1, around the `Game` in `lib.rs`. Knurl's `plugin.h` describes each field.
use std::ffi::{c_void, CStr, CString};
use std::mem::{align_of, size_of};
use std::os::raw::c_char;
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::ptr::null;
use std::slice::from_raw_parts;
use std::sync::Once;

use crate::*;

pub struct Outcome {
    pub reward: f32,
    /// Nothing more can be earned.
    pub terminated: bool,
    /// The episode was cut short.
    pub truncated: bool,
}

/// A random generator of eight plain bytes, to keep in a game's state.
#[derive(Clone, Default)]
pub struct Random(pub u64);

impl Random {
    /// From 0 up to, but never, 1.
    pub fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005);
        self.0 = self.0.wrapping_add(1442695040888963407);
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    /// From 0 up to, but never, `count`.
    pub fn below(&mut self, count: u32) -> u32 {
        (self.uniform() * f64::from(count)) as u32
    }
}

/// The user's `env.options`.
pub struct Options(Vec<(String, String, f64)>);

impl Options {
    /// True counts as 1 and false as 0.
    pub fn number(&self, name: &str, otherwise: f64) -> Result<f64, String> {
        assert!(OPTION_NAMES.contains(&name), "OPTION_NAMES lacks {name}");
        match self.0.iter().find(|option| option.0 == name) {
            None => Ok(otherwise),
            Some((_, _, number)) if number.is_finite() => Ok(*number),
            Some((_, text, _)) => Err(format!("{name} is '{text}'; expected a number")),
        }
    }
}

const OK: i32 = 0;
const FAILED: i32 = 1;
const BAD_OPTION: i32 = 2;
const BOX: u32 = 1;
// @if discrete@
const DISCRETE: u32 = 2;
// @end@
const FLOAT32: u32 = 1;

#[repr(C)]
struct Message {
    text: *mut u8,
    capacity: u64,
}

#[repr(C)]
struct Space {
    size: u32,
    kind: u32,
    element_type: u32,
    rank: u32,
    shape: *const u32,
    low: *const f32,
    high: *const f32,
    count: i32,
    start: i32,
}

#[repr(C)]
struct Spec {
    size: u32,
    flags: u32,
    observation: *const Space,
    action: *const Space,
    state_bytes: u64,
    max_episode_steps: u32,
    max_copies: u32,
    info_names: *const *const c_char,
}

#[repr(C)]
struct RawOption {
    name: *const c_char,
    text: *const c_char,
    number: f64,
}

#[repr(C)]
struct Batch {
    size: u32,
    copies: u32,
    states: *mut u8,
    state_stride: u64,
    observations: *mut [f32; OBSERVATION_SIZE],
    // @if discrete@
    masks: *mut [bool; ACTION_COUNT],
    actions: *const i32,
    // @end@
    // @if continuous@
    // masks: *mut bool,
    // actions: *const [f32; ACTION_SIZE],
    // @end@
    rewards: *mut f32,
    terminated: *mut bool,
    truncated: *mut bool,
    info: *mut f32,
}

/// The instance is the game as `Game::new` made it, which each copy starts as.
#[repr(C)]
struct Env {
    size: u32,
    id: *const c_char,
    description: *const c_char,
    option_names: *const *const c_char,
    create: unsafe extern "C" fn(
        *const RawOption,
        u32,
        *mut *mut Game,
        *mut *const Spec,
        &Message,
    ) -> i32,
    destroy: unsafe extern "C" fn(*mut Game),
    reset: unsafe extern "C" fn(&Game, &Batch, *const u32, *const u64, u32, &Message) -> i32,
    step: unsafe extern "C" fn(&Game, &Batch, &Message) -> i32,
    init_copy: unsafe extern "C" fn(&Game, *mut Game, &Message) -> i32,
    free_copy: unsafe extern "C" fn(&Game, *mut Game),
    extension: *const c_void,
}

const _: () = assert!(align_of::<Game>() <= 64, "Knurl aligns states to 64 bytes");

const OBSERVATION_SPACE: Space = Space {
    size: size_of::<Space>() as u32,
    kind: BOX,
    element_type: FLOAT32,
    rank: 1,
    shape: &(OBSERVATION_SIZE as u32),
    low: null(),
    high: null(),
    count: 0,
    start: 0,
};

const SPEC: &Spec = &Spec {
    size: size_of::<Spec>() as u32,
    // @if discrete@
    flags: PLAIN_STATE as u32 | (ACTION_MASKS as u32) << 1,
    action: &Space {
        kind: DISCRETE,
        count: ACTION_COUNT as i32,
        ..OBSERVATION_SPACE
    },
    // @end@
    // @if continuous@
    // flags: PLAIN_STATE as u32,
    // action: &Space {
    //     shape: &(ACTION_SIZE as u32),
    //     low: ACTION_LOW.as_ptr(),
    //     high: ACTION_HIGH.as_ptr(),
    //     ..OBSERVATION_SPACE
    // },
    // @end@
    observation: &OBSERVATION_SPACE,
    state_bytes: size_of::<Game>() as u64,
    max_episode_steps: MAX_EPISODE_STEPS,
    max_copies: 0,
    info_names: null(),
};

impl Batch {
    unsafe fn game(&self, copy: usize) -> *mut Game {
        self.states.add(copy * self.state_stride as usize).cast()
    }

    unsafe fn show(&self, copy: usize) {
        let game = &*self.game(copy);
        self.observations.add(copy).write(game.observe());
        // @if discrete@
        if ACTION_MASKS {
            let mask = std::array::from_fn(|action| game.is_legal(action));
            self.masks.add(copy).write(mask);
        }
        // @end@
    }
}

/// No panic may leave a plugin. An `Err` from `call` is a bad option.
unsafe fn guarded(message: &Message, call: impl FnOnce() -> Result<(), String>) -> i32 {
    let (status, cause) = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => return OK,
        Ok(Err(cause)) => (BAD_OPTION, cause),
        Err(panic) => {
            let literal = panic.downcast_ref::<&str>().copied();
            let cause = literal.or_else(|| panic.downcast_ref::<String>().map(String::as_str));
            (FAILED, format!("it panicked: {}", cause.unwrap_or("")))
        }
    };
    let length = cause.len().min(message.capacity as usize - 1);
    message.text.copy_from(cause.as_ptr(), length);
    message.text.add(length).write(0);
    status
}

unsafe extern "C" fn create(
    options: *const RawOption,
    count: u32,
    instance: *mut *mut Game,
    spec: *mut *const Spec,
    message: &Message,
) -> i32 {
    guarded(message, || {
        let text = |raw| CStr::from_ptr(raw).to_string_lossy().into_owned();
        let given = (0..count as usize).map(|i| &*options.add(i));
        let given = given.map(|option| (text(option.name), text(option.text), option.number));
        instance.write(Box::into_raw(Box::new(Game::new(&Options(
            given.collect(),
        ))?)));
        spec.write(SPEC);
        Ok(())
    })
}

unsafe extern "C" fn destroy(instance: *mut Game) {
    drop(Box::from_raw(instance));
}

unsafe extern "C" fn init_copy(first: &Game, state: *mut Game, message: &Message) -> i32 {
    guarded(message, || {
        state.write(first.clone());
        Ok(())
    })
}

unsafe extern "C" fn free_copy(_: &Game, state: *mut Game) {
    state.drop_in_place();
}

unsafe extern "C" fn reset(
    _: &Game,
    batch: &Batch,
    copies: *const u32,
    seeds: *const u64,
    count: u32,
    message: &Message,
) -> i32 {
    guarded(message, || {
        let seeds = from_raw_parts(seeds, count as usize);
        for (&copy, &seed) in from_raw_parts(copies, count as usize).iter().zip(seeds) {
            (*batch.game(copy as usize)).reset(seed);
            batch.show(copy as usize);
        }
        Ok(())
    })
}

unsafe extern "C" fn step(_: &Game, batch: &Batch, message: &Message) -> i32 {
    guarded(message, || {
        for copy in 0..batch.copies as usize {
            // @if discrete@
            let action = *batch.actions.add(copy) as usize;
            // @end@
            // @if continuous@
            // let action = *batch.actions.add(copy);
            // @end@
            let outcome = (*batch.game(copy)).step(action);
            batch.rewards.add(copy).write(outcome.reward);
            batch.terminated.add(copy).write(outcome.terminated);
            batch.truncated.add(copy).write(outcome.truncated);
            batch.show(copy);
        }
        Ok(())
    })
}

/// It is never freed, as Knurl may use it for as long as the library is loaded.
fn describe() -> *const Env {
    let text = |text: &&str| CString::new(*text).unwrap().into_raw() as *const c_char;
    let names: Vec<_> = OPTION_NAMES.iter().map(text).chain([null()]).collect();
    Box::into_raw(Box::new(Env {
        size: size_of::<Env>() as u32,
        id: text(&ID),
        description: null(),
        option_names: names.leak().as_ptr(),
        create,
        destroy,
        reset,
        step,
        init_copy,
        free_copy,
        extension: null(),
    }))
}

#[no_mangle]
extern "C" fn knurl_env_v1(index: u32) -> *const Env {
    static DESCRIBED: Once = Once::new();
    static mut ENV: *const Env = null();
    DESCRIBED.call_once(|| unsafe { ENV = describe() });
    match index {
        0 => unsafe { ENV },
        _ => null(),
    }
}
