// What the server sends, as `src/view.rs` makes it. Times are RFC 3339 text.

type Phase = "Idle" | "Pending" | "Running" | "Stopping" | "Stopped" | "Completed" | "Failed" | "Abandoned" | "Omitted";
/** What has become of an instance or a scheduled time. A day is `Missing` if it is on the schedule and has no record. */
type State = Phase | "Owed" | "PassedOver" | "Missing";

interface Counters {
  read: number;
  written: number;
  filtered: number;
  skipped: number;
  retries: number;
}

interface StepStatus extends Counters {
  name: string;
  phase: Phase;
  exitCode?: string;
  attempt?: number;
  percent?: number;
}

interface WaitingFor {
  kind: "Job" | "Instance" | "Concurrency" | "Semaphore" | "MaxRunningPerNamespace" | "MaxRunning" | "Restart";
  name?: string;
  parameters?: Record<string, string>;
  until?: string;
}

interface Summary extends Counters {
  phase: Phase;
  attempt: number;
  reason: string;
  message: string;
  cause?: string;
  remedy?: string;
  waitingFor?: WaitingFor[];
  step?: string;
  progress?: string;
  steps: StepStatus[];
}

interface Attention {
  instance?: string;
  parameters?: Record<string, string>;
  run: number;
  phase: Phase;
  reason: string;
  cause: string;
  remedy?: string;
  lateSince?: string;
}

interface JobRow {
  namespace: string;
  name: string;
  summary: Summary;
  instance: string | null;
  attention: Attention[];
  attentionCount: number;
  hasSeveral: boolean;
  isSuspended: boolean;
  next: string | null;
  updated: string | null;
}

interface InstanceRow {
  id: string;
  parameters: Record<string, string>;
  run: number;
  summary: Summary;
  dueTime: string | null;
  updated: string | null;
}

interface Schedule {
  cron: string;
  timeZone: string | null;
  dueWithin: string | null;
}

interface Entry {
  id: string | null;
  key: string;
  run: number;
  parameters: Record<string, string>;
  value: string | null;
  time: string;
  lateSeconds: number | null;
  outcome: State;
  reason: string | null;
  cause: string;
  isRedone: boolean;
  attempt: number;
  endTime: string | null;
  seconds: number | null;
  read: number;
  written: number;
  skipped: number;
}

interface EntryPage {
  entries: Entry[];
  total: number;
  next: string | null;
  withheld: string | null;
}

interface DayGroup {
  day: string;
  outcome: State;
  isLate: boolean;
  count: number;
  meanSeconds: number | null;
  mostSeconds: number | null;
  id: string | null;
  reason: string | null;
}

interface Days {
  extent: [first: string, last: string] | null;
  window: [first: string, last: string] | null;
  groups: DayGroup[];
  missing: string[];
  parameter: string | null;
  withheld: string | null;
}

interface InboxFile {
  path: string;
  outcome: "Loaded" | "Repeated" | "Abandoned" | null;
  isGone: boolean;
  entry: Entry | null;
}

interface FlowNode {
  name: string;
  kind: string;
  condition: string | null;
  partitions: number | null;
  finally: boolean;
  after: { step: number; exit: string | null }[];
}

interface StepSpan {
  name: string;
  phase: Phase;
  message: string | null;
  detail: string | null;
  read: number;
  uncommitted: number;
  partitions: { all: number; completed: number } | null;
  startTime: string;
  endTime: string | null;
}

interface Attempt {
  attempt: number;
  phase: Phase;
  reason: string | null;
  message: string | null;
  detail: string | null;
  createTime: string;
  startTime: string | null;
  endTime: string | null;
  lastUpdated: string | null;
  lastSeen: string | null;
  steps: StepSpan[];
}

interface Stint {
  step: string;
  attempt: number;
  read: number;
  uncommitted: number;
  seconds: number;
}

interface Instance {
  row: InstanceRow;
  parameters: Record<string, string>;
  isRedone: boolean;
  isPruned: boolean;
  flow: FlowNode[];
  attempts: Attempt[];
  stints: Stint[];
  withheld: string | null;
  restart: string | null;
}

interface SkipExample {
  committed: boolean;
  file: string;
  line: number;
  message: string;
  detail: string | null;
  text: string;
}

interface SkipCause {
  step: string;
  class: string;
  field: string | null;
  skipped: number;
  uncommitted: number;
  examples: SkipExample[];
}

/** The data of each path under `api/`. */
interface Topics {
  jobs: JobRow[];
  job: { job: JobRow; schedule: Schedule | null; hasInbox: boolean };
  active: { rows: InstanceRow[]; total: number };
  days: Days;
  history: EntryPage;
  durations: EntryPage;
  inbox: { files: InboxFile[]; open: number; unmoved: number; unready: number };
  instance: Instance;
  skips: SkipCause[];
}
