//! A scripted model on loopback, which speaks the least of each agent's API.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

/// A conversation that starts with this word is a subagent's, and has a script of its own.
pub const SUBAGENT: &str = "SUBAGENT";

#[derive(Clone)]
pub enum Turn {
    Call(&'static str, Value),
    /// Codex's `apply_patch`, which takes plain text.
    Patch(String),
    /// Says "done", which is also all that it does past the end of its script.
    Finish,
}

#[derive(Default)]
struct Conversation {
    script: VecDeque<Turn>,
    requests: Vec<String>,
}

pub struct Model {
    pub url: String,
    /// The main agent's, then the subagent's.
    conversations: Arc<Mutex<[Conversation; 2]>>,
}

impl Model {
    pub fn playing(main: Vec<Turn>, subagent: Vec<Turn>) -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let conversation =
            |script: Vec<Turn>| Conversation { script: script.into(), requests: vec![] };
        let conversations = Arc::new(Mutex::new([main, subagent].map(conversation)));
        let model = Self { url: format!("http://{}", server.server_addr()), conversations };
        let conversations = Arc::clone(&model.conversations);
        thread::spawn(move || {
            for (number, mut request) in server.incoming_requests().enumerate() {
                let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let id = format!("id{number}");
                let turn = next_turn(&mut conversations.lock().unwrap(), &body);
                let (kind, text) = answer(request.url(), &body, &id, turn);
                let header = Header::from_bytes("content-type", kind).unwrap();
                let _ = request.respond(Response::from_string(text).with_header(header));
            }
        });
        model
    }

    /// The body of each request by the main agent. The last one holds the whole conversation.
    pub fn requests(&self) -> Vec<String> {
        self.conversations.lock().unwrap()[0].requests.clone()
    }

    pub fn heard(&self) -> String {
        self.requests().pop().expect("the model was never asked")
    }

    pub fn subagent_heard(&self) -> String {
        self.conversations.lock().unwrap()[1].requests.last().expect("no subagent ran").clone()
    }
}

fn next_turn(conversations: &mut [Conversation; 2], body: &Value) -> Turn {
    // A request with no tools is a side matter, such as a title for the session.
    if body["tools"].as_array().is_none_or(Vec::is_empty) {
        return Turn::Finish;
    }
    let messages = body["messages"].as_array().into_iter().flatten();
    let mut opening = messages.take_while(|message| message["role"] != "assistant");
    let is_subagent = opening.any(|message| message.to_string().contains(SUBAGENT));
    let conversation = &mut conversations[usize::from(is_subagent)];
    let history = ["messages", "input", "contents"].iter().find_map(|key| body.get(key));
    conversation.requests.push(history.unwrap().to_string());
    conversation.script.pop_front().unwrap_or(Turn::Finish)
}

fn answer(path: &str, body: &Value, id: &str, turn: Turn) -> (&'static str, String) {
    let whole = |value: Value| ("application/json", value.to_string());
    let events = match path {
        _ if path.contains("/messages") => anthropic(id, turn),
        _ if path.contains("/responses") => openai_responses(id, turn),
        _ if path.contains("/chat/completions") && body["stream"] == true => {
            let chunk = openai_chat(id, "delta", turn);
            return ("text/event-stream", format!("data: {chunk}\n\ndata: [DONE]\n\n"));
        }
        _ if path.contains("/chat/completions") => return whole(openai_chat(id, "message", turn)),
        _ if path.contains(":streamGenerateContent") => vec![gemini(turn)],
        _ if path.contains(":generateContent") => return whole(gemini(turn)),
        _ => return whole(json!({})),
    };
    let event = |data: &Value| match data["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {data}\n\n"),
        None => format!("data: {data}\n\n"),
    };
    ("text/event-stream", events.iter().map(event).collect())
}

fn anthropic(id: &str, turn: Turn) -> Vec<Value> {
    let (block, delta, stop_reason) = match turn {
        Turn::Call(name, input) => (
            json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        Turn::Finish | Turn::Patch(_) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": "done" }),
            "end_turn",
        ),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({
        "id": id, "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage,
    });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn openai_responses(id: &str, turn: Turn) -> Vec<Value> {
    let item = match turn {
        Turn::Patch(patch) => {
            json!({ "type": "custom_tool_call", "id": id, "call_id": id, "name": "apply_patch", "input": patch })
        }
        Turn::Call(name, input) => json!({
            "type": "function_call", "id": id, "call_id": id, "name": name, "arguments": input.to_string(),
        }),
        Turn::Finish => json!({
            "type": "message", "id": id, "role": "assistant",
            "content": [{ "type": "output_text", "text": "done" }],
        }),
    };
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "output_index": 0, "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "output": [item] } }),
    ]
}

/// The message goes under `key`, which differs between a stream and a whole answer.
fn openai_chat(id: &str, key: &str, turn: Turn) -> Value {
    let (message, finish_reason) = match turn {
        Turn::Call(name, input) => {
            let function = json!({ "name": name, "arguments": input.to_string() });
            let call = json!({ "index": 0, "id": id, "type": "function", "function": function });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
        Turn::Finish | Turn::Patch(_) => {
            (json!({ "role": "assistant", "content": "done" }), "stop")
        }
    };
    json!({
        "id": id, "created": 1, "model": "mock",
        "object": if key == "delta" { "chat.completion.chunk" } else { "chat.completion" },
        "choices": [{ "index": 0, key: message, "finish_reason": finish_reason }],
        "usage": { "prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2 },
    })
}

fn gemini(turn: Turn) -> Value {
    let part = match turn {
        Turn::Call(name, input) => json!({ "functionCall": { "name": name, "args": input } }),
        Turn::Finish | Turn::Patch(_) => json!({ "text": "done" }),
    };
    json!({ "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }] })
}
