// What the server sends, as `src/view.rs` makes it. Times are RFC 3339 text.

type Phase = "Idle" | "Pending" | "Running" | "Stopping" | "Stopped" | "Completed" | "Failed" | "Abandoned" | "Omitted";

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

interface Summary extends Counters {
  phase: Phase;
  attempt: number;
  reason: string;
  message: string;
  cause?: string;
  remedy?: string;
  step?: string;
  progress?: string;
  steps: StepStatus[];
}

interface JobRow {
  namespace: string;
  name: string;
  summary: Summary;
  instance: string | null;
  failedInstances: number;
  next: string | null;
  updated: string | null;
}

interface InstanceRow {
  id: string;
  parameters: Record<string, string>;
  run: number;
  summary: Summary;
  updated: string | null;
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
  job: { job: JobRow; instances: InstanceRow[] };
  instance: Instance;
  skips: SkipCause[];
}
