// What each route under /view/ replies. `app/src/browse/` defines them.

export interface FirstOf<T> { items: T[]; total: number }
export interface PageName { path: string; title: string; page_type: string }
export type Titled = [title: string, id: string];
export interface Flag { path: string; title: string; reason: string; text: string; block: string }
export interface Written { id: string; actor: string; time: string; summary: string }
export interface Evidence { id: string; source_id: string; snapshot_id: string; locator: string }
export interface Block { written: Written; sources: string[]; evidence: Evidence[] }
export interface Entry extends Written { kind: string; undone: boolean; page_count: number }
export interface PageDiff { before: string | null; after: string | null; title: string; earlier: string | null; lines: FirstOf<string> }
export interface Place { file: string; locator: string; anchor?: string }
export interface Openings {
  on_page: { path: string; title: string; block: string | null } | null;
  in_source: { source: string; snapshot: string; locator: string } | null;
  is_of_source: boolean;
  marks: string[];
}
export interface SourceText {
  source: Titled;
  snapshot: string;
  is_latest: boolean;
  captured_at: string;
  lines: [number: number, text: string, isQuoted: boolean][];
  total: number;
  earlier: number | null;
  anchor: string | null;
  starts: [line: number, name: string][];
}
/** The words after `lore`. */
export type Command = string[] | null;

export type Markup = string | {
  kind: string;
  children: Markup[];
  block?: string;
  path?: string;
  anchor?: string | null;
  url?: string;
  name?: string;
  start?: number;
  align?: string | null;
  is_done?: boolean;
  is_picture?: boolean;
  is_display?: boolean;
  is_open?: boolean | null;
  size?: number[] | null;
};

export interface Replies {
  pulse: { is_windows: boolean; root: string; state: string; key: string; window: number };
  overview: {
    status: {
      sources: number;
      wiki_pages: number;
      audit: { errors: number; warnings: number; latest_snapshots_compiled: number };
      growth: { health: number; links: number; links_per_page: number; pages_by_type: Record<string, number> };
    };
    shortfalls: [what: string, cost: number][];
    is_tracking: boolean;
    recalls: {
      quarters: [time: number, [queries: number, pages: number, sources: number]][];
      hot: FirstOf<{ page: PageName | null; source: Titled | null; count: number }>;
      recent: FirstOf<{ time: number; question: string | null; pages: number; sources: number }>;
    };
    cold_after_days: number;
    cold: FirstOf<[PageName, lastRecalled: number | null]>;
    active_sources: number;
    pages_over_time: [number, number][];
    sources_over_time: [number, number][];
    review: FirstOf<Flag>;
    inbox: FirstOf<{ candidate_id: string; title: string; summary: string }>;
  };
  answer: {
    passages: (Place & Openings & { heading: string; words: string; time: number; project?: string; state?: string })[];
    confidence: string;
    omitted: number;
    budget: number;
  };
  pages: FirstOf<PageName & Openings & { excerpt: string; place: Place | null }> & { is_counted: boolean; projects: string[] };
  page: PageName & {
    status: string;
    written: Written;
    properties: [key: string, values: Markup[]][];
    body: Markup[];
    blocks: Record<string, Block>;
    chosen: string | null;
    source_titles: Record<string, string>;
    flags: Flag[];
    backlinks: PageName[];
  };
  quote: SourceText;
  text: SourceText;
  history: { about: string[]; entries: Entry[]; has_more: boolean; actors: string[] };
  change: { entry: Entry; sources: FirstOf<Titled>; diffs: FirstOf<PageDiff>; can_be_undone: boolean };
  sources: FirstOf<{ source_id: string; title: string; kind: string; state: string; snapshots: number; updated_at: string }>;
  source: {
    source: { source_id: string; title: string; kind: string; canonical_uri: string; status: string };
    latest: { snapshot_id: string };
    withdrawn: boolean;
    coverage: { lines: number; compiled_lines: number; parts: number; compiled_parts: number; complete: boolean };
    snapshots: { snapshot_id: string; captured_at: string; media_type: string }[];
    pages: [page: PageName, blocks: number][];
    title: string;
    has_text: boolean;
    to_compile: Command;
  };
  withdrawal: { removed: number; diffs: FirstOf<PageDiff>; flags: number; twins: Titled[] };
  graph: { pages: PageName[]; links: [number, number][]; total: number; all_links: number };
  findings: {
    groups: (FirstOf<{ path: string; message: string; page: string | null; block: string | null; source: Titled | null; command: Command }> & {
      origin: string;
      code: string;
      command: Command;
    })[];
    score: number;
    shortfalls: [what: string, cost: number][];
  };
}

export type Query = Record<string, string | undefined>;

export interface Shown {
  title: string;
  content: Node;
  /** Runs once the content is in the page, and may return a clean-up. */
  shown?: () => (() => void) | void;
  /** Runs when one comes to the view. `hasPlace` says that a place in it was remembered, and has been gone to. */
  arrived?: (hasPlace: boolean) => void;
  /** Fetches what a write may have changed, and returns what draws it. Without this, the whole view is drawn again. */
  update?: () => Promise<() => void>;
}

/** A view reads its address, and gives what to show. */
export type View = (query: Query) => Promise<Shown>;
