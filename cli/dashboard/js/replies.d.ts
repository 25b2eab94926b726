// What each route under /view/ replies. `app/src/browse/` defines them.

export interface FirstOf<T> { items: T[]; total: number }
export interface PageName { path: string; title: string; page_type: string }
export type Titled = [title: string, id: string];
export interface Flag { path: string; reason: string; text: string }
export interface Written { id: string; actor: string; time: string; summary: string }
export interface Evidence { id: string; source_id: string; snapshot_id: string; locator: string }
export interface Block { written: Written; sources: Titled[]; evidence: Evidence[]; flags: number[] }
export interface Entry extends Written { kind: string; undone: boolean; page_count: number }
export interface PageDiff { before: string | null; after: string | null; lines: FirstOf<string> }
export interface Heat { recall_count_window: number; last_recalled_at?: string }

export type Markup = string | {
  kind: string;
  children: Markup[];
  block?: number;
  path?: string;
  anchor?: string | null;
  url?: string;
  name?: string;
  start?: number;
  align?: string | null;
  is_done?: boolean;
  is_picture?: boolean;
};

export interface Replies {
  pulse: { root: string; state: string };
  overview: {
    status: {
      sources: number;
      wiki_pages: number;
      audit: { errors: number; warnings: number; latest_snapshots_compiled: number };
      growth: { health: number; links: number; links_per_page: number; pages_by_type: Record<string, number> };
    };
    stats: {
      usage: { tracking_enabled: boolean; window_days: number; cold_after_days: number; tracked_queries_window: number };
      pages: (PageName & Heat)[];
      sources: ({ source_id: string; title: string } & Heat)[];
      trend: { date: string; wiki_recalls: number; raw_recalls: number }[];
      recent_queries: {
        occurred_at: string;
        question?: string;
        question_sha256: string;
        wiki_recall_count: number;
        raw_recall_count: number;
      }[];
    };
    cold: FirstOf<PageName & Heat>;
    active_sources: number;
    pages_over_time: [number, number][];
    sources_over_time: [number, number][];
    review: FirstOf<Flag>;
    inbox: FirstOf<{ candidate_id: string; title: string; summary: string }>;
  };
  pages: FirstOf<PageName & { excerpt: string }>;
  page: PageName & {
    status: string;
    description: string | null;
    tags: string[];
    written: Written;
    body: Markup[];
    blocks: Block[];
    flags: Flag[];
    backlinks: PageName[];
  };
  lines: { lines: [number: number, text: string, isQuoted: boolean][]; has_more: boolean };
  history: { entries: Entry[]; has_more: boolean; actors: string[] };
  change: { entry: Entry; sources: FirstOf<Titled>; diffs: FirstOf<PageDiff> };
  sources: FirstOf<{ source_id: string; title: string; kind: string; state: string; snapshots: number; updated_at: string }>;
  source: {
    source: { source_id: string; title: string; kind: string; canonical_uri: string; status: string };
    latest: { snapshot_id: string };
    withdrawn: boolean;
    coverage: { lines: number; compiled_lines: number; parts: number; compiled_parts: number; complete: boolean };
    snapshots: { snapshot_id: string; captured_at: string; media_type: string }[];
    pages: [page: PageName, blocks: number][];
  };
  withdrawal: { removed: number; diffs: FirstOf<PageDiff>; review: Flag[]; twins: string[] };
  graph: { pages: PageName[]; links: [number, number][]; total: number };
  findings: (FirstOf<{ path: string; message: string; page: string | null; source: Titled | null }> & {
    origin: string;
    code: string;
  })[];
}

export type Query = Record<string, string | undefined>;

/** A view reads its address, and gives what to show. `shown` runs once that is in the page, and may return a clean-up. */
export type View = (query: Query) => Promise<{ title: string; content: Node; shown?: () => (() => void) | void }>;
