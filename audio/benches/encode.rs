//! The Rust side of `transformers_peer.py`: `encode MODEL OUTPUT` loads a model and answers the
//! lines of its input, each with one line.
//!
//! `LAYER PATH` writes that layer's frames to OUTPUT as little-endian floats, and answers with the
//! count of numbers. `words PATH` answers with the transcript.

use std::error::Error;
use std::{env, fs, io};

use pleach_audio::Encoder;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [model, output] = &arguments[..] else { return Err("usage: encode MODEL OUTPUT".into()) };
    let encoder = Encoder::load(model)?;
    println!("ready");
    for line in io::stdin().lines() {
        let line = line?;
        let (layer, path) = line.split_once(' ').ok_or("expected a layer and a path")?;
        if layer == "words" {
            let words = encoder.transcribe(path.as_ref(), |_| ())?;
            println!("{}", words.into_iter().map(|word| word.text).collect::<Vec<_>>().join(" "));
        } else {
            let frames = encoder.frames(path.as_ref(), layer.parse()?, |_| ())?;
            fs::write(output, frames.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>())?;
            println!("{}", frames.len());
        }
    }
    Ok(())
}
