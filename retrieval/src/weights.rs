//! Every weight of the ranking. Each earns its place on a set of `docs/finding.md`, or in a test.

pub(crate) struct Weights {
    /// How soon a word's repeats in a passage stop counting: BM25's `k1`.
    pub k1: f32,
    /// How much a long passage is marked down: BM25's `b`.
    pub b: f32,
    /// What a word of the title, the file's name or a tag counts for in each passage.
    pub title: f32,
    /// What a word of a passage's headings, header or lead-in counts for.
    pub heading: f32,
    /// What a word of the passage before counts for.
    pub before: f32,
    /// What a word of the passage after counts for.
    pub after: f32,
    /// What a word two passages away counts for, on either side.
    pub two_away: f32,
    /// What a word of the passage before counts for if that asks a question.
    pub question_before: f32,
    /// A passage that ends with a question is seldom the answer.
    pub asks: f32,
    /// What two words add by standing together as they do in the question.
    pub phrase: f32,
    /// What its page's or source's own score adds to a passage. Each score is first divided by the best of its kind.
    pub file: f32,
    /// What the very article, section or version that the question names adds.
    pub label: f32,
    /// A person's own facts and decisions come before documents that mention the same words.
    pub fact: f32,
    /// A block that quotes a source leaves the lines themselves to compete, with their neighbours.
    pub quotation: f32,
    /// A block that is flagged for review may be wrong.
    pub flagged: f32,
    /// A whole identifier, such as `max_retry_count`, counts beside its parts.
    pub compound: f32,
    /// One Chinese, Japanese or Korean character counts for less than a pair.
    pub character: f32,
    /// A word such as "explain" frames a question, however rare it is.
    pub framing: f32,
    /// BM25's `k1` for a whole page or source.
    pub file_k1: f32,
    /// BM25's `b` for a whole page or source.
    pub file_b: f32,
    /// What a word of the title counts for in a page's own score. Those below are for its other fields.
    pub file_title: f32,
    pub file_tags: f32,
    pub file_name: f32,
    pub file_description: f32,
    /// The share of a page's score that is its best passage's.
    pub best_passage: f32,
    /// Added to each word's rarity in a coverage, since a word that is everywhere is what the vault is about.
    pub least_rarity: f32,
    /// In a coverage, most pairs of characters that the vault lacks are no words.
    pub unknown_pair: f32,
    /// In a coverage, a character counts for less again, since it is a part of many words.
    pub covering_character: f32,
    /// In a short question, a name or a number that the vault lacks is a strong sign of another subject.
    pub unknown_name: f32,
    /// The coverages from which confidence is high, medium and low.
    pub high: f32,
    pub medium: f32,
    pub low: f32,
    /// The coverage of a prompt's sentence from which confidence is high, if two telling words are shared, and if more.
    pub volunteer_on_two: f32,
    pub volunteer_on_more: f32,
    /// What a passage's closeness in meaning adds.
    pub meaning: f32,
    /// What the closeness of its closest passage adds to a page.
    pub page_meaning: f32,
    /// The share by which a passage's closeness rises to that of the passage before, and if that asks a question.
    pub close_before: f32,
    pub close_question: f32,
    /// The same for the passage after, and for the closest of its page or source.
    pub close_after: f32,
    pub close_file: f32,
    /// The closeness from which confidence is low, and that from which it is medium.
    pub near: f32,
    pub close: f32,
    /// How much of a closeness comes only from sharing the vault's language.
    pub same_language: f32,
    /// A newer passage on the same subject comes first if it scores this share of the older.
    pub worth_dating: f32,
    /// With no model, a passage is quoted if it scores this share of the best.
    pub worth_quoting: f32,
    /// With search by meaning, it must also have this share of the best's coverage.
    pub worth_following: f32,
    /// A passage is put in a reply if it scores this share of the best.
    pub worth_packing: f32,
    /// A page's further passages join its excerpt if they score this share of its best.
    pub worth_excerpting: f32,
}

pub(crate) const WEIGHTS: Weights = Weights {
    k1: 0.7,
    b: 0.75,
    title: 2.0,
    heading: 2.0,
    before: 0.3,
    after: 0.15,
    two_away: 0.12,
    question_before: 0.5,
    asks: 0.9,
    phrase: 0.15,
    file: 0.35,
    label: 1.5,
    fact: 1.3,
    quotation: 0.6,
    flagged: 0.7,
    compound: 1.5,
    character: 0.6,
    framing: 0.3,
    file_k1: 1.2,
    file_b: 0.6,
    file_title: 4.0,
    file_tags: 3.0,
    file_name: 2.0,
    file_description: 1.5,
    best_passage: 0.5,
    least_rarity: 0.5,
    unknown_pair: 0.6,
    covering_character: 0.15,
    unknown_name: 4.5,
    high: 0.8,
    medium: 0.45,
    low: 0.2,
    volunteer_on_two: 0.6,
    volunteer_on_more: 0.4,
    meaning: 0.65,
    page_meaning: 1.0,
    close_question: 0.5,
    close_before: 0.25,
    close_after: 0.15,
    close_file: 0.2,
    near: 0.55,
    close: 0.86,
    same_language: 0.15,
    worth_dating: 0.7,
    worth_quoting: 0.6,
    worth_following: 0.35,
    worth_packing: 0.25,
    worth_excerpting: 0.6,
};
