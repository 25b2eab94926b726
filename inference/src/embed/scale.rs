//! Models differ in what a cosine means: one gives unrelated texts 0.1, and another 0.8. So each is tried on the same texts.

use lore_base::Result;
use serde::{Deserialize, Serialize};

use super::{Embedder, Role};

/// Each question is answered by its own text, and by none of the others.
const PROBES: [[&str; 2]; 12] = [
    ["How long should the dough rest?", "Cover the bowl and leave the bread to rise for two hours."],
    ["What happens when a request fails?", "After a timeout the client retries three times, waiting longer each time."],
    [
        "Can my landlord keep the deposit?",
        "A tenant gets the deposit back within 30 days, less the cost of any damage.",
    ],
    ["Why do the tides change?", "The pull of the moon raises the sea twice a day."],
    ["Who approves my holiday?", "Requests for annual leave go to your line manager."],
    ["What helps against a headache?", "Paracetamol relieves mild pain; take no more than four doses a day."],
    ["When was the bridge built?", "Work on the river crossing began in 1887, and it opened seven years later."],
    ["How do I reset my password?", "If you cannot sign in, we send a recovery link to your email address."],
    ["Did the company make a profit?", "Revenue grew by a tenth, and net earnings reached four million."],
    ["Which team won the match?", "The visitors scored twice in the last minutes and took the cup."],
    ["When should tomatoes be planted?", "Move the seedlings into the garden after the last frost."],
    ["Where does she go to practise the violin?", "Her music lessons are at the old school on Tuesdays."],
];
/// A model that parts the probes by less does not know English.
const LEAST_GAP: f32 = 0.02;
const USUAL: Scale = Scale { unrelated: 0.2, related: 0.6 };

/// The mean cosine of a question with a text on another subject, and with its answer.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Scale {
    unrelated: f32,
    related: f32,
}

impl Scale {
    pub fn of(embedder: &Embedder) -> Result<Self> {
        let questions = embedder.embed(&PROBES.map(|[question, _]| question), Role::Question)?;
        let answers = embedder.embed(&PROBES.map(|[_, answer]| answer), Role::Passage)?;
        let (count, mut own, mut all) = (PROBES.len() as f32, 0.0, 0.0);
        for (question, its_answer) in questions.iter().zip(&answers) {
            let cosine = |answer: &Vec<f32>| question.iter().zip(answer).map(|(a, b)| a * b).sum::<f32>();
            (own, all) = (own + cosine(its_answer), all + answers.iter().map(cosine).sum::<f32>());
        }
        let scale = Self { unrelated: (all - own) / (count * (count - 1.0)), related: own / count };
        Ok(if scale.related - scale.unrelated < LEAST_GAP { USUAL } else { scale })
    }

    /// 0 for a text on another subject, and 1 for a usual answer.
    pub fn closeness(self, cosine: f32) -> f32 {
        (cosine - self.unrelated) / (self.related - self.unrelated)
    }

    /// The cosine that is this share of the way from a usual answer to the very same text.
    pub fn towards_same(self, share: f32) -> f32 {
        self.related + share * (1.0 - self.related)
    }
}
