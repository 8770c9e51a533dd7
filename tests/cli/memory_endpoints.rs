//! Embeddings and grades from an endpoint, and a local model that is not there.

use serde_json::{Value, json};

use crate::support::endpoint::{Endpoint, Request};
use crate::support::talk::episode;
use crate::support::*;

/// Knows that a bill is an invoice. The model `mirror` has its axes the other way round.
fn embeddings(request: &Request) -> Option<(u16, Value)> {
    let texts = request.body["input"].as_array()?.iter().map(|text| text.as_str().unwrap());
    let embed = |(index, text): (usize, &str)| {
        let is_invoice = text.contains("invoice") || text.contains("請求");
        let is_first = is_invoice != (request.body["model"] == "mirror");
        json!({"index": index, "embedding": if is_first { [1, 0] } else { [0, 1] }})
    };
    let data: Vec<Value> = texts.enumerate().map(embed).collect();
    match &request.body["input"].to_string() {
        input if input.contains("slowly") => None,
        input if input.contains("angrily") => {
            Some((429, json!({"error": {"message": "quota exceeded"}})))
        }
        _ => Some((200, json!({"data": data, "usage": {"total_tokens": 5}}))),
    }
}

fn world_with(endpoint: &Endpoint, more: &str) -> World {
    let world = World::new().with_env("OPENAI_API_KEY", "dummy");
    set(&world, endpoint, more);
    world.import_episodes([
        episode("Round the invoice total", "make round", true),
        episode("Resize avatars", "make resize", true),
    ]);
    world
}

fn set(world: &World, endpoint: &Endpoint, more: &str) {
    world.memory(&format!("embedder = 'openai'\nembedding_endpoint = '{}'\n{more}", endpoint.url));
}

#[test]
fn an_endpoint_finds_meaning_and_gets_no_secret() {
    let endpoint = Endpoint::new(embeddings);
    let world = world_with(&endpoint, "embedding_timeout_ms = 3000");
    let advice = world.talk("a").say(&format!("請求書の合計を丸める処理 {}", fake_token()));
    assert!(advice.contains("make round") && !advice.contains("resize"), "{advice}");
    let last = endpoint.requests().pop().unwrap();
    assert_has(&last.head, &["post /v1/embeddings", "authorization: bearer dummy"]);
    assert!(
        last.body["model"] == "text-embedding-3-small"
            && !last.body.to_string().contains(&fake_token())
    );
}

#[test]
fn a_slow_or_refusing_endpoint_falls_back_to_builtin() {
    let endpoint = Endpoint::new(embeddings);
    let world = world_with(&endpoint, "embedding_timeout_ms = 200");
    for manner in ["slowly", "angrily"] {
        assert_has(
            world.talk(manner).say(&format!("Round the invoice total {manner}")),
            &["make round"],
        );
    }
    let ran = world.yonabe(&["memory", "search", "Round the invoice total angrily"]).ok();
    assert_has(
        ran.stdout + &ran.stderr,
        &["make round", "quota exceeded", "using the builtin embedder"],
    );
}

#[test]
fn another_models_vectors_are_never_used_and_are_made_anew() {
    let endpoint = Endpoint::new(embeddings);
    let world = world_with(&endpoint, "");
    set(&world, &endpoint, "embedding_model = 'mirror'\nembedding_timeout_ms = 3000");
    assert_eq!(world.talk("a").say("請求書の合計を丸める処理"), "");
    world.talk("b").begin();
    wait_until("the new vectors", || {
        world.talk("b").say("請求書の合計を丸める処理").contains("make round")
    });
}

#[test]
fn the_cache_saves_requests_and_keeps_to_its_settings() {
    for (setting, requests, bytes) in
        [("", 2, 6), ("cache_embeddings = false", 3, 0), ("max_cache_size_mb = 0.000001", 3, 2)]
    {
        let endpoint = Endpoint::new(embeddings);
        let world = world_with(&endpoint, setting);
        for _ in 0..2 {
            world.yonabe(&["memory", "search", "an old invoice from last year's books"]).ok();
        }
        assert_eq!(
            (endpoint.requests().len(), &world.json(&["memory", "stats"])["cache_bytes"]),
            (requests, &bytes.into()),
            "{setting}"
        );
    }
}

#[test]
fn a_hook_never_downloads_the_local_model() {
    let hub = Endpoint::new(|_| Some((404, Value::Null)));
    let world = World::new().with_env("HF_ENDPOINT", &hub.url);
    world.import_episodes([episode("Round the invoice total", "make round", true)]);
    world.memory("embedder = 'local'");
    assert_has(world.talk("a").say("Round the invoice total"), &["make round"]);
    assert_has(world.yonabe(&["memory", "upkeep"]).error(), &["yonabe memory prepare"]);
    assert!(hub.requests().is_empty());
    assert_has(world.yonabe(&["memory", "prepare"]).error(), &["404", "local_model_path"]);
    assert_has(
        &hub.requests()[0].head,
        &["/sentence-transformers/paraphrase-multilingual-minilm-l12-v2/"],
    );
}

#[test]
fn a_whole_copy_in_hugging_faces_cache_is_used_and_a_partial_one_is_not() {
    let hub = Endpoint::new(|_| Some((404, Value::Null)));
    // Relative ones start from the project.
    for (variable, value, cache) in [
        ("HF_HUB_CACHE", "../cache", "cache"),
        ("HF_HOME", "../hf", "hf/hub"),
        ("HF_HOME", "", "home/.cache/huggingface/hub"),
    ] {
        let world = World::new().with_env("HF_ENDPOINT", &hub.url).with_env(variable, value);
        world.memory("embedder = 'local'");
        let model = "models--sentence-transformers--paraphrase-multilingual-MiniLM-L12-v2";
        let put = |file: &str| world.write(&format!("{cache}/{model}/{file}"), "abc");
        put("refs/main");
        put("snapshots/abc/config.json");
        put("snapshots/abc/tokenizer.json");
        assert_has(world.yonabe(&["memory", "prepare"]).error(), &["404"]);
        put("snapshots/abc/model.safetensors");
        assert_has(world.yonabe(&["memory", "prepare"]).error(), &["snapshots/abc is not ready"]);
    }
}

#[test]
fn a_model_grades_the_steps_after_the_hook_and_within_the_days_cap() {
    let endpoint = Endpoint::new(|_| {
        Some((200, json!({"choices": [{"message": {"content": "Here: {\"grades\": [9, -1]}"}}]})))
    });
    let world = World::new();
    world.memory(&format!(
        "use_llm_evaluation = true\nevaluation_endpoint = '{}'\nevaluation_model = 'small'\n\
             max_evaluation_usd_per_day = 0.05",
        endpoint.url
    ));
    for session in ["a", "b"] {
        let talk = world.talk(session);
        talk.say("Make the header sticky");
        talk.edit(&format!("{session}.css"), "static", "sticky");
        talk.edit(&format!("{session}.html"), "div", "header");
        talk.end();
        wait_until("the grades", || world.experience("a.html")["grade"] == -1.0);
    }
    world.yonabe(&["memory", "upkeep"]).ok();
    let graded = world.experience("a.css");
    assert_eq!((&graded["score"], &graded["outcome"]["success"]), (&3.0.into(), &Value::Null));
    let [request] = &endpoint.requests()[..] else { panic!("{:#?}", endpoint.requests()) };
    assert_has(&request.body, &["small", "Make the header sticky", "a.css"]);
}
