//! `study rank` against the same ranking in numpy.

use crate::support::{self, Ran, World};
use crate::{baseline, median, milliseconds};

pub fn rank() -> bool {
    let world = World::new();
    let folder = support::public_data("deepswe-v1.1");
    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    let trials = read("trials.csv");
    let (header, rows) = trials.split_once('\n').unwrap();
    let copies: String =
        (0..10).flat_map(|copy| rows.lines().map(move |row| format!("c{copy}-{row}\n"))).collect();
    world.write("large/trials.csv", &format!("{header}\n{copies}"));
    for name in ["configs.csv", "meta.json"] {
        world.write(&format!("large/{name}"), &read(name));
    }
    let time = |snapshot: &str| {
        milliseconds(|| drop(world.yonabe(&["study", "rank", snapshot, "--json"]).ok()))
    };
    let mut ours = vec![];
    let mut large = vec![];
    let mut theirs = vec![];
    for _ in 0..7 {
        theirs.push(milliseconds(|| {
            drop(Ran::of(baseline(&world, "numpy_rank.py").arg(&folder), "").ok())
        }));
        ours.extend([(); 5].map(|()| time(folder.to_str().unwrap())));
        large.push(time("../large"));
    }
    let ours = median(ours);
    let large = median(large);
    let theirs = median(theirs);
    println!(
        "rank: {ours:.1} ms against {theirs:.0} ms ({:.0}x faster), target 35x",
        theirs / ours
    );
    println!("rank, ten times the tasks: {large:.0} ms ({:.1}x), target 11x", large / ours);
    theirs / ours >= 35.0 && large <= 11.0 * ours
}
