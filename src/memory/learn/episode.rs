//! A conversation turned into experiences, one event at a time. It is kept between reads.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::describe::Describer;
use super::repair::{self, Failure, Step};
use super::reward::{self, Verdict};
use super::typed::Typed;
use crate::agent;
use crate::agent::transcript_event::{Act, Ended, TranscriptEvent, Voice};
use crate::memory::experience::{Action, Evidence, Experience, Outcome, State, cue_id};
use crate::memory::heuristics::command::Command;
use crate::memory::heuristics::feedback::{self, Tone};
use crate::memory::heuristics::{error_line, prompt, risk};
use crate::memory::recipe::command_line::CommandLine;
use crate::memory::recipe::failure;
use crate::memory::recipe::symptoms::Symptoms;
use crate::memory::recipe::tracker::{Run, Tracker};
use crate::memory::tables::remarks::Remark;
use crate::text::grams::stable_hash;

/// An error may be met in one turn, mended in the next and seen to be gone in a third.
const KEPT_TURNS: usize = 3;
const MAX_FILES: usize = 5;
const MAX_WAITING_CALLS: usize = 50;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Episode {
    pub conversation: String,
    /// The top of the working tree.
    pub root: PathBuf,
    /// The files changed last, newest first.
    pub files: Vec<String>,
    /// An error that a hook has told of, and that the transcript has not shown yet.
    pub last_error: Option<String>,
    /// A slice has one goal, whatever its subagents are told.
    #[serde(skip)]
    pub ignores_prompts: bool,
    pub typed: Typed,
    voice: Voice,
    tracker: Tracker,
    turns: Vec<Turn>,
    calls: Vec<Call>,
    failures: Vec<Failure>,
    /// Hashes of the names of what was downloaded. To run that later is to fetch and execute.
    downloads: Vec<i64>,
    persons_command: Option<String>,
    step_count: u32,
    #[serde(skip)]
    news: News,
}

/// What the latest events have brought.
#[derive(Default)]
pub struct News {
    /// Each with its origin. One that was given out before may come again, judged anew.
    pub experiences: Vec<(i64, Experience)>,
    pub failures: Vec<failure::Failure>,
    pub passes: Vec<i64>,
    /// Each with its turn.
    pub remarks: Vec<(i64, Remark)>,
    /// Whether things went well after the prompt or error with this [`cue_id`].
    pub sequels: Vec<(i64, bool)>,
}

/// Where an event stands, and what is needed to take it in.
pub struct Moment<'a> {
    /// Unique to the line, and the same in every copy of the conversation.
    pub place: &'a str,
    pub at: Timestamp,
    pub describer: &'a Describer,
    pub gamma: f64,
    pub marks_pastes: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Turn {
    id: i64,
    cue: i64,
    goal: String,
    /// An error that came with the prompt.
    error: Option<String>,
    steps: Vec<Step>,
    verdict: Option<Verdict>,
}

#[derive(Serialize, Deserialize)]
struct Call {
    id: String,
    origin: i64,
    action: Action,
    command: Option<Command>,
    #[serde(default)]
    line: CommandLine,
    file: Option<String>,
    /// A script written for the moment, which nobody would run again.
    is_throwaway: bool,
}

impl Episode {
    pub fn new(conversation: &str, root: PathBuf) -> Self {
        Self { conversation: conversation.into(), root, ..Self::default() }
    }

    /// The same conversation, with nothing remembered of what was said.
    pub fn afresh(&self) -> Self {
        Self { voice: self.voice, ..Self::new(&self.conversation, self.root.clone()) }
    }

    pub fn awaits(&self, id: &str) -> bool {
        self.calls.iter().any(|call| call.id == id)
    }

    /// The latest error that has not gone away.
    pub fn open_error(&self) -> Option<&str> {
        self.failures.last().map(Failure::error)
    }

    pub fn take_in(&mut self, event: TranscriptEvent, moment: &Moment) {
        match event {
            TranscriptEvent::Opening(voice) => self.voice = voice,
            TranscriptEvent::Prompt(..) if self.ignores_prompts => {}
            TranscriptEvent::Prompt(text, voice) => self.hear(&text, voice.max(self.voice), moment),
            TranscriptEvent::Call { id, act } => self.note_call(id, &act, moment),
            TranscriptEvent::Result { id, ended } => {
                if let Ended::Rejected(Some(words)) = &ended {
                    self.note_typed(words, moment);
                }
                if let Some(place) = self.calls.iter().position(|call| call.id == id) {
                    let call = self.calls.remove(place);
                    self.note_result(call, ended, moment);
                }
            }
            TranscriptEvent::Detached { id, process } => self.rename_call(&id, process),
            TranscriptEvent::Polled { id, process } => self.rename_call(&process, id),
            TranscriptEvent::Interrupt if self.voice == Voice::Typed => {
                self.turn().verdict = Some(Verdict::Interrupted(None))
            }
            TranscriptEvent::Interrupt => {}
            TranscriptEvent::PersonRan(command) => {
                self.persons_command = Some(moment.describer.command(&command))
            }
            TranscriptEvent::PersonSaw(output) => self.note_persons_command(&output, moment),
        }
    }

    /// The conversation is over, unless it is resumed.
    pub fn end(&mut self) {
        self.conclude_turn(Verdict::NoFollowUp);
    }

    /// All that is known so far.
    pub fn news(&mut self, gamma: f64) -> News {
        let mut news = std::mem::take(&mut self.news);
        news.experiences.extend(self.turns.iter().flat_map(|turn| turn.experiences(gamma)));
        (news.failures, news.passes) = self.tracker.news();
        news
    }

    fn rename_call(&mut self, id: &str, name: String) {
        if let Some(call) = self.calls.iter_mut().find(|call| call.id == id) {
            call.id = name;
        }
    }

    fn turn(&mut self) -> &mut Turn {
        if self.turns.is_empty() {
            self.turns.push(Turn::default());
        }
        self.turns.last_mut().expect("just made")
    }

    fn hear(&mut self, text: &str, voice: Voice, moment: &Moment) {
        // A script can pipe anything into a headless run, but a person types only a line.
        let is_persons = voice == Voice::Typed
            || voice == Voice::Headless
                && !text.trim().contains('\n')
                && text.chars().count() <= 200;
        let follows_work = self.turns.last().is_some_and(|turn| !turn.steps.is_empty());
        let interrupted = self
            .turns
            .last()
            .is_some_and(|turn| matches!(turn.verdict, Some(Verdict::Interrupted(_))));
        let tone = feedback::of_prompt(text).filter(|_| is_persons);
        let words = || {
            moment
                .describer
                .words(&prompt::sentences(text).into_iter().take(2).collect::<Vec<_>>().join(" "))
        };
        let error = error_line::within(text)
            .filter(|_| text.contains(':'))
            .map(|line| moment.describer.error(&line));
        match tone {
            _ if !is_persons => {}
            Some(tone) if tone != Tone::Bad => self.conclude_turn(Verdict::Praised(tone, words())),
            Some(_) => self.conclude_turn(Verdict::Corrected(tone, words())),
            None if interrupted => self.conclude_turn(Verdict::Interrupted(Some(words()))),
            // Pointing at an error is a follow-up, though perhaps not the last turn's fault.
            _ if error.is_some()
                || prompt::leans_on_context(text) && !prompt::is_empty_talk(text) => {}
            _ => self.conclude_turn(Verdict::NoFollowUp),
        }

        let goes_on = prompt::is_empty_talk(text)
            || follows_work
                && (interrupted && prompt::leans_on_context(text) || tone == Some(Tone::Bad));
        let earlier_goal = self.turns.last().filter(|_| goes_on).map(|turn| turn.goal.clone());
        let goal = earlier_goal.unwrap_or_else(|| moment.describer.goal(text));
        let error = error
            .or(self.open_error().filter(|_| prompt::points_at_an_error(text)).map(Into::into));
        self.turns.push(Turn {
            id: stable_hash(&[moment.place, text]),
            cue: cue_id(text),
            goal,
            error,
            ..Turn::default()
        });
        match voice {
            Voice::Typed => self.note_typed(text, moment),
            Voice::Headless => self.typed.clear(),
            Voice::Other => {}
        }
        if self.turns.len() > KEPT_TURNS {
            let turn = self.turns.remove(0);
            self.news.experiences.extend(turn.experiences(moment.gamma));
            let next_kept = turn.steps.last().map_or(0, |step| step.number);
            self.failures.retain(|failure| failure.last_seen() >= next_kept);
        }
    }

    fn conclude_turn(&mut self, verdict: Verdict) {
        let Some(turn) = self.turns.last_mut() else { return };
        if verdict != Verdict::NoFollowUp || turn.verdict.is_none() {
            turn.verdict = Some(verdict);
        }
        let first_step = turn.steps.first().map_or(u32::MAX, |step| step.number);
        let unmended: Vec<&Failure> = self
            .failures
            .iter()
            .filter(|failure| failure.last_seen() >= first_step && failure.matters())
            .collect();
        self.news.sequels.extend(unmended.iter().map(|failure| (failure.cue, false)));
        let has_proof = turn.steps.iter().any(|step| step.experience.outcome.success == Some(true));
        let went_well = match &turn.verdict {
            Some(verdict) if verdict.is_against() => Some(false),
            Some(Verdict::Praised(..)) => Some(true),
            _ if !unmended.is_empty() => Some(false),
            _ => has_proof.then_some(true),
        };
        self.news.sequels.extend(went_well.map(|went_well| (turn.cue, went_well)));
    }

    fn note_typed(&mut self, text: &str, moment: &Moment) {
        self.typed = Typed::of(text, moment.marks_pastes);
        let answers_work = self.step_count > 0 || !self.calls.is_empty() || self.turns.len() > 1;
        let words = prompt::sentences(text).join(" ");
        if answers_work && !prompt::is_empty_talk(&words) {
            let origin = stable_hash(&[moment.place, text]);
            let remark = Remark { origin, at: moment.at, text: moment.describer.remark(&words) };
            let turn = self.turn().id;
            self.news.remarks.push((turn, remark));
        }
    }

    fn note_call(&mut self, id: String, act: &Act, moment: &Moment) {
        let mut action = moment.describer.action(act, &self.root);
        if matches!(act, Act::Run(_)) {
            let hash = |name| stable_hash(&[name]);
            let mut names = action.summary.split([' ', '/', '"', '\'', ';']);
            action.risky |= names.any(|name| self.downloads.contains(&hash(name)));
            self.downloads.extend(risk::downloads(&action.summary).into_iter().map(hash));
        }
        let mut line = CommandLine::default();
        let (command, file, is_throwaway) = match act {
            Act::Run(script) => {
                // It is kept until the result comes, so it must be free of secrets too.
                let script = moment.describer.whole(script);
                line = CommandLine::read(&script, &self.root);
                (Some(Command::read(&script)), None, script.trim().contains('\n'))
            }
            // Plans and notes outside the project are no work on it.
            Act::Change { path, .. }
                if agent::layouts(|layout| layout.note_paths).any(|part| path.contains(part))
                    && action.summary.starts_with('/')
                    && path.ends_with(".md") =>
            {
                return;
            }
            Act::Change { .. } => (None, action.summary.split(": ").next().map(Into::into), false),
        };
        if self.calls.len() == MAX_WAITING_CALLS {
            self.calls.remove(0);
        }
        let origin = stable_hash(&[moment.place, &id, &action.summary]);
        self.calls.push(Call { id, origin, action, command, line, file, is_throwaway });
    }

    /// Shows the tracker of recipes how a call has ended.
    fn track(&mut self, call: &mut Call, ended: &Ended, moment: &Moment) {
        let (output, has_failed) = match ended {
            Ended::Passed(_) if call.command.is_none() => return self.tracker.note_edit(),
            Ended::Passed(output) => (output, false),
            Ended::Failed(output) if call.command.is_some() => (output, true),
            _ => return,
        };
        let command = std::mem::take(&mut call.line);
        let symptoms = moment.describer.symptoms(&command, output, has_failed);
        let run = failure::Failure {
            at: moment.at,
            conversation: self.conversation.clone(),
            turn: self.turn().id,
            origins: vec![call.origin],
            command,
            errors: symptoms.lines,
            ..Default::default()
        };
        let mut names = call.action.summary.split([' ', '/', '"', '\'', ';']);
        let is_risky = names.any(|name| self.downloads.contains(&stable_hash(&[name])))
            || call.action.risky && !run.command.parts.iter().any(|part| part.has_script());
        let Symptoms { has_failed, is_proven, .. } = symptoms;
        self.tracker.note_run(Run { run, has_failed, is_proven, is_risky }, &self.root);
    }

    fn note_result(&mut self, mut call: Call, ended: Ended, moment: &Moment) {
        self.track(&mut call, &ended, moment);
        let only_looks = call.command.as_ref().is_some_and(|command| command.only_looks);
        let ended = match (ended, &call.command) {
            (Ended::Passed(output), Some(command))
                if command.hides_status && error_line::within(&output).is_some() =>
            {
                if command.is_check() { Ended::Failed(output) } else { Ended::Void }
            }
            (ended, _) => ended,
        };
        let number = self.step_count + 1;
        let mut outcome = Outcome { probe: call.is_throwaway, ..Outcome::default() };
        let mut score = 0.0;
        match (&ended, &call.command) {
            (Ended::Void, _) | (Ended::Failed(_), None) => return,
            (Ended::Rejected(words), _) => {
                outcome.success = Some(false);
                outcome.evidence = Some(Evidence::Rejected);
                score = reward::FAILURE;
                outcome.user_feedback = words.as_deref().map(|words| moment.describer.words(words));
            }
            (Ended::Failed(output), Some(command)) => {
                let error =
                    moment.describer.error(&error_line::of_failure(&call.action.summary, output));
                outcome.probe |= command.is_check() && !error_line::is_misuse(&error);
                outcome.success = Some(false);
                outcome.evidence = Some(Evidence::Failed);
                score = reward::FAILURE;
                outcome.error_summary = Some(error);
            }
            (Ended::Passed(_), _) => {}
        }
        if let Some(file) = call.file.filter(|_| matches!(ended, Ended::Passed(_))) {
            self.files.retain(|known| *known != file);
            self.files.insert(0, file);
            self.files.truncate(MAX_FILES);
        }
        let summary = call.action.summary.clone();
        let error = outcome.error_summary.clone();
        self.step_count = number;
        if !only_looks {
            let recent = self
                .failures
                .last()
                .filter(|failure| failure.matters() && failure.is_recent(number));
            let recent = recent.map(|failure| failure.error().to_owned());
            let files = self.files.clone();
            let conversation = self.conversation.clone();
            let turn = self.turn();
            let state = State {
                prompt: turn.goal.clone(),
                files,
                error: recent.or(turn.error.clone()),
                ..State::default()
            };
            let experience = Experience {
                timestamp: moment.at,
                conversation,
                turn: turn.id,
                state,
                action: call.action,
                outcome,
                score,
                is_in_recipes: true,
                ..Experience::default()
            };
            turn.steps.push(Step { origin: call.origin, number, experience });
        }
        let Some(command) = call.command else { return };
        match (ended, error) {
            (Ended::Failed(output), Some(error)) => self.note_run(
                repair::Run {
                    command,
                    summary,
                    number,
                    failed: Some((error, error_line::fingerprint(&output))),
                },
                moment,
            ),
            (Ended::Passed(_), _) => {
                self.note_run(repair::Run { command, summary, number, failed: None }, moment)
            }
            _ => {}
        }
    }

    fn note_persons_command(&mut self, output: &str, moment: &Moment) {
        let Some(summary) = self.persons_command.take() else { return };
        let command = Command::read(&summary);
        if command.only_looks {
            return;
        }
        let failed = error_line::within(output)
            .map(|line| (moment.describer.error(&line), error_line::fingerprint(output)));
        self.step_count += 1;
        self.note_run(repair::Run { command, summary, number: self.step_count, failed }, moment);
    }

    fn note_run(&mut self, run: repair::Run, moment: &Moment) {
        self.last_error = None;
        let mut steps: Vec<&mut Step> =
            self.turns.iter_mut().flat_map(|turn| &mut turn.steps).collect();
        let sequels = repair::note(run, &mut self.failures, &mut steps, moment.gamma);
        self.news.sequels.extend(sequels);
    }
}

impl Turn {
    fn experiences(&self, gamma: f64) -> Vec<(i64, Experience)> {
        let mut experiences: Vec<Experience> =
            self.steps.iter().map(|step| step.experience.clone()).collect();
        let mut steps_after = 0;
        for experience in experiences.iter_mut().rev() {
            experience.steps_after = steps_after;
            steps_after += u32::from(!experience.outcome.probe);
        }
        if let Some(verdict) = &self.verdict {
            reward::apply(verdict, &mut experiences, gamma);
        }
        self.steps.iter().map(|step| step.origin).zip(experiences).collect()
    }
}
