CREATE TABLE "definitions" (
	"project_id" text NOT NULL,
	"seq" bigserial NOT NULL,
	"kind" text NOT NULL,
	"name" text NOT NULL,
	"version" integer NOT NULL,
	"spec" jsonb NOT NULL,
	"model_since" integer NOT NULL,
	"sha256" text NOT NULL,
	"sealed_secret" text,
	"sealed_old_secret" text,
	"old_secret_until" timestamp with time zone,
	"callback_origin" text,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "definitions_project_id_kind_name_version_pk" PRIMARY KEY("project_id","kind","name","version")
);
--> statement-breakpoint
CREATE TABLE "tasks" (
	"project_id" text NOT NULL,
	"task_set" text NOT NULL,
	"index" integer NOT NULL,
	"body" text NOT NULL,
	CONSTRAINT "tasks_task_set_index_pk" PRIMARY KEY("task_set","index")
);
--> statement-breakpoint
CREATE TABLE "api_keys" (
	"id" text PRIMARY KEY NOT NULL,
	"project_id" text NOT NULL,
	"seq" bigserial NOT NULL,
	"name" text NOT NULL,
	"scope" text NOT NULL,
	"sha256" text NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"revoked_at" timestamp with time zone,
	CONSTRAINT "api_keys_sha256_unique" UNIQUE("sha256")
);
--> statement-breakpoint
CREATE TABLE "chores" (
	"name" text PRIMARY KEY NOT NULL,
	"due_at" timestamp with time zone NOT NULL,
	"cursor" text DEFAULT '' NOT NULL
);
--> statement-breakpoint
CREATE TABLE "idempotency_keys" (
	"project_id" text NOT NULL,
	"key" text NOT NULL,
	"request_sha256" text NOT NULL,
	"sealed_reply" text,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "idempotency_keys_project_id_key_pk" PRIMARY KEY("project_id","key")
);
--> statement-breakpoint
CREATE TABLE "installation" (
	"only_row" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"blob_prefix" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "projects" (
	"id" text PRIMARY KEY NOT NULL,
	"seq" bigserial NOT NULL,
	"name" text NOT NULL,
	"requests_per_minute" integer,
	"max_backlog" integer,
	"retention_days" integer,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "projects_name_unique" UNIQUE("name")
);
--> statement-breakpoint
CREATE TABLE "request_rates" (
	"project_id" text NOT NULL,
	"allowance" text NOT NULL,
	"paid_at" timestamp with time zone NOT NULL,
	CONSTRAINT "request_rates_project_id_allowance_pk" PRIMARY KEY("project_id","allowance")
);
--> statement-breakpoint
CREATE TABLE "call_slots" (
	"project_id" text NOT NULL,
	"endpoint" text NOT NULL,
	"slot" integer NOT NULL,
	"holder" text NOT NULL,
	"held_until" timestamp with time zone NOT NULL,
	CONSTRAINT "call_slots_project_id_endpoint_slot_pk" PRIMARY KEY("project_id","endpoint","slot")
);
--> statement-breakpoint
CREATE TABLE "circuits" (
	"project_id" text NOT NULL,
	"endpoint" text NOT NULL,
	"failures" integer NOT NULL,
	"error" text NOT NULL,
	"opened_at" timestamp with time zone,
	"probe_at" timestamp with time zone,
	CONSTRAINT "circuits_project_id_endpoint_pk" PRIMARY KEY("project_id","endpoint")
);
--> statement-breakpoint
CREATE TABLE "deliveries" (
	"id" text PRIMARY KEY NOT NULL,
	"project_id" text NOT NULL,
	"seq" bigserial NOT NULL,
	"rollout_id" text NOT NULL,
	"job_id" text NOT NULL,
	"reward_name" text NOT NULL,
	"reward_version" integer NOT NULL,
	"endpoint" text NOT NULL,
	"trajectory_ids" jsonb NOT NULL,
	"status" text NOT NULL,
	"attempts" jsonb DEFAULT '[]'::jsonb NOT NULL,
	"due_at" timestamp with time zone,
	"error" text,
	"sealed_token" text,
	"callback" text,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "rescores" (
	"id" text PRIMARY KEY NOT NULL,
	"project_id" text NOT NULL,
	"seq" bigserial NOT NULL,
	"status" text NOT NULL,
	"spec" jsonb NOT NULL,
	"needs" jsonb NOT NULL,
	"source" jsonb NOT NULL,
	"cursor" bigint DEFAULT 0 NOT NULL,
	"counts" jsonb NOT NULL,
	"last_error" text,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "rollouts" (
	"id" text PRIMARY KEY NOT NULL,
	"project_id" text NOT NULL,
	"seq" bigserial NOT NULL,
	"run_id" text,
	"fed_id" text,
	"rescore_id" text,
	"target_id" text,
	"status" text NOT NULL,
	"spec" jsonb,
	"needs" jsonb,
	"task" text,
	"task_set" text,
	"task_index" integer,
	"available_at" timestamp with time zone DEFAULT now() NOT NULL,
	"waiting_on" text,
	"woken" boolean DEFAULT false NOT NULL,
	"fence" integer DEFAULT 0 NOT NULL,
	"failed_attempts" integer DEFAULT 0 NOT NULL,
	"lost_leases" integer DEFAULT 0 NOT NULL,
	"journal" jsonb,
	"policy_version" integer,
	"steps_done" integer,
	"record" jsonb,
	"trajectory_count" integer DEFAULT 0 NOT NULL,
	"sampled_tokens" integer DEFAULT 0 NOT NULL,
	"verdict" text,
	"training" jsonb,
	"error_code" text,
	"cause" text,
	"disposition" text,
	"step" integer,
	"awaits_redraw" boolean DEFAULT false NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"finished_at" timestamp with time zone,
	"cited_by" jsonb,
	"released_at" timestamp with time zone
);
--> statement-breakpoint
CREATE TABLE "scores" (
	"project_id" text NOT NULL,
	"seq" bigserial PRIMARY KEY NOT NULL,
	"rollout_id" text NOT NULL,
	"trajectory_id" text NOT NULL,
	"reward_name" text NOT NULL,
	"reward_version" integer NOT NULL,
	"score" double precision,
	"feedback" text,
	"error" text,
	"scorer_version" text,
	"metrics" jsonb,
	"turns" jsonb,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "trajectories" (
	"id" text PRIMARY KEY NOT NULL,
	"project_id" text NOT NULL,
	"rollout_id" text NOT NULL,
	"finish_reason" text NOT NULL,
	"reward" double precision,
	"advantage" double precision,
	"sampled_tokens" integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE "batches" (
	"id" text PRIMARY KEY NOT NULL,
	"project_id" text NOT NULL,
	"run_id" text NOT NULL,
	"policy" text NOT NULL,
	"step" integer NOT NULL,
	"manifest" jsonb NOT NULL,
	"statistics" jsonb NOT NULL,
	"abandoned" boolean DEFAULT false NOT NULL,
	"released" boolean DEFAULT false NOT NULL,
	"sealed_at" timestamp with time zone DEFAULT now() NOT NULL,
	"acknowledged_at" timestamp with time zone,
	"learner_metrics" jsonb
);
--> statement-breakpoint
CREATE TABLE "run_events" (
	"project_id" text NOT NULL,
	"run_id" text NOT NULL,
	"seq" bigserial NOT NULL,
	"type" text NOT NULL,
	"data" jsonb NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "run_events_run_id_seq_pk" PRIMARY KEY("run_id","seq")
);
--> statement-breakpoint
CREATE TABLE "run_policies" (
	"project_id" text NOT NULL,
	"run_id" text NOT NULL,
	"policy" text NOT NULL,
	"version" integer NOT NULL,
	"steps_done" integer DEFAULT 0 NOT NULL,
	"sealed_steps" integer DEFAULT 0 NOT NULL,
	"next_step" integer DEFAULT 0 NOT NULL,
	"released_steps" integer DEFAULT 0 NOT NULL,
	"lease" text,
	"learner" text,
	"lease_seconds" double precision DEFAULT 0 NOT NULL,
	"lease_expires_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "run_policies_run_id_policy_pk" PRIMARY KEY("run_id","policy")
);
--> statement-breakpoint
CREATE TABLE "runs" (
	"id" text PRIMARY KEY NOT NULL,
	"project_id" text NOT NULL,
	"seq" bigserial NOT NULL,
	"name" text NOT NULL,
	"status" text NOT NULL,
	"settings" jsonb NOT NULL,
	"needs" jsonb NOT NULL,
	"task_set" text,
	"task_count" integer NOT NULL,
	"next_draw" bigint DEFAULT 0 NOT NULL,
	"totals" jsonb NOT NULL,
	"setbacks" jsonb NOT NULL,
	"trace" jsonb,
	"deleted" boolean DEFAULT false NOT NULL,
	"planned_at" timestamp with time zone DEFAULT now() NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "checkpoints" (
	"project_id" text NOT NULL,
	"run_id" text NOT NULL,
	"seq" bigserial PRIMARY KEY NOT NULL,
	"policy" text NOT NULL,
	"steps_done" integer NOT NULL,
	"uri" text NOT NULL,
	"abandoned" boolean DEFAULT false NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "files" (
	"id" text PRIMARY KEY NOT NULL,
	"project_id" text NOT NULL,
	"run_id" text NOT NULL,
	"blob_key" text NOT NULL,
	"bytes" bigint NOT NULL,
	"sha256" text NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "folders" (
	"id" text PRIMARY KEY NOT NULL,
	"project_id" text NOT NULL,
	"run_id" text NOT NULL,
	"files" jsonb NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "policy_versions" (
	"project_id" text NOT NULL,
	"run_id" text NOT NULL,
	"policy" text NOT NULL,
	"version" integer NOT NULL,
	"definition_version" integer,
	"steps_done" integer NOT NULL,
	"format" text NOT NULL,
	"uri" text,
	"weights" jsonb,
	"abandoned" boolean DEFAULT false NOT NULL,
	"released" boolean DEFAULT false NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "policy_versions_project_id_policy_version_pk" PRIMARY KEY("project_id","policy","version")
);
--> statement-breakpoint
CREATE TABLE "version_counters" (
	"project_id" text NOT NULL,
	"policy" text NOT NULL,
	"last_version" integer NOT NULL,
	CONSTRAINT "version_counters_project_id_policy_pk" PRIMARY KEY("project_id","policy")
);
--> statement-breakpoint
ALTER TABLE "batches" ADD CONSTRAINT "batches_run_id_runs_id_fk" FOREIGN KEY ("run_id") REFERENCES "public"."runs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "run_events" ADD CONSTRAINT "run_events_run_id_runs_id_fk" FOREIGN KEY ("run_id") REFERENCES "public"."runs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "run_policies" ADD CONSTRAINT "run_policies_run_id_runs_id_fk" FOREIGN KEY ("run_id") REFERENCES "public"."runs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "checkpoints" ADD CONSTRAINT "checkpoints_run_id_runs_id_fk" FOREIGN KEY ("run_id") REFERENCES "public"."runs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "files" ADD CONSTRAINT "files_run_id_runs_id_fk" FOREIGN KEY ("run_id") REFERENCES "public"."runs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "folders" ADD CONSTRAINT "folders_run_id_runs_id_fk" FOREIGN KEY ("run_id") REFERENCES "public"."runs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "policy_versions" ADD CONSTRAINT "policy_versions_run_id_runs_id_fk" FOREIGN KEY ("run_id") REFERENCES "public"."runs"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "api_keys_project_id_seq_index" ON "api_keys" USING btree ("project_id","seq");--> statement-breakpoint
CREATE INDEX "idempotency_keys_created_at_index" ON "idempotency_keys" USING btree ("created_at");--> statement-breakpoint
CREATE INDEX "deliveries_project_id_seq_index" ON "deliveries" USING btree ("project_id","seq");--> statement-breakpoint
CREATE INDEX "deliveries_rollout_id_index" ON "deliveries" USING btree ("rollout_id");--> statement-breakpoint
CREATE INDEX "deliveries_unanswered" ON "deliveries" USING btree ("project_id","seq") WHERE status <> 'answered';--> statement-breakpoint
CREATE INDEX "rescores_project_id_seq_index" ON "rescores" USING btree ("project_id","seq");--> statement-breakpoint
CREATE INDEX "rescores_status_index" ON "rescores" USING btree ("status");--> statement-breakpoint
CREATE INDEX "rollouts_claimable" ON "rollouts" USING btree ("project_id",(coalesce(run_id, rescore_id, '') || needs::text),"available_at","seq") WHERE finished_at is null;--> statement-breakpoint
CREATE INDEX "rollouts_releasable" ON "rollouts" USING btree ("project_id","run_id","finished_at") WHERE finished_at is not null and released_at is null
  and cited_by is null and disposition is distinct from 'pending';--> statement-breakpoint
CREATE INDEX "rollouts_of_rescore" ON "rollouts" USING btree ("rescore_id") WHERE rescore_id is not null;--> statement-breakpoint
CREATE INDEX "rollouts_cited" ON "rollouts" USING btree ("run_id") WHERE cited_by is not null;--> statement-breakpoint
CREATE INDEX "rollouts_record_blob" ON "rollouts" USING btree ((record->>'key')) WHERE record is not null;--> statement-breakpoint
CREATE INDEX "rollouts_journal_blob" ON "rollouts" USING btree ((journal->>'key')) WHERE journal is not null;--> statement-breakpoint
CREATE INDEX "rollouts_pending" ON "rollouts" USING btree ("run_id") WHERE disposition = 'pending';--> statement-breakpoint
CREATE INDEX "rollouts_awaiting_redraw" ON "rollouts" USING btree ("run_id","seq") WHERE awaits_redraw;--> statement-breakpoint
CREATE INDEX "rollouts_of_run" ON "rollouts" USING btree ("run_id","seq");--> statement-breakpoint
CREATE INDEX "rollouts_of_step" ON "rollouts" USING btree ("run_id","step") WHERE step is not null;--> statement-breakpoint
CREATE INDEX "rollouts_left_out" ON "rollouts" USING btree ("run_id","disposition","seq") WHERE disposition not in ('pending', 'batched');--> statement-breakpoint
CREATE UNIQUE INDEX "rollouts_fed" ON "rollouts" USING btree ("run_id","fed_id") WHERE fed_id is not null;--> statement-breakpoint
CREATE INDEX "scores_rollout_id_index" ON "scores" USING btree ("rollout_id");--> statement-breakpoint
CREATE INDEX "trajectories_rollout_id_index" ON "trajectories" USING btree ("rollout_id");--> statement-breakpoint
CREATE UNIQUE INDEX "batches_of_step" ON "batches" USING btree ("run_id","policy","step") WHERE not abandoned;--> statement-breakpoint
CREATE INDEX "batches_run_id_abandoned_index" ON "batches" USING btree ("run_id","abandoned");--> statement-breakpoint
CREATE UNIQUE INDEX "runs_named" ON "runs" USING btree ("project_id","name") WHERE not deleted;--> statement-breakpoint
CREATE INDEX "runs_deleted" ON "runs" USING btree ("seq") WHERE deleted;--> statement-breakpoint
CREATE INDEX "runs_status_index" ON "runs" USING btree ("status");--> statement-breakpoint
CREATE INDEX "runs_seq_index" ON "runs" USING btree ("seq");--> statement-breakpoint
CREATE INDEX "checkpoints_run_id_steps_done_index" ON "checkpoints" USING btree ("run_id","steps_done");--> statement-breakpoint
CREATE INDEX "files_run_id_index" ON "files" USING btree ("run_id");--> statement-breakpoint
CREATE INDEX "files_blob_key_index" ON "files" USING btree ("blob_key");--> statement-breakpoint
CREATE INDEX "folders_run_id_index" ON "folders" USING btree ("run_id");--> statement-breakpoint
CREATE INDEX "policy_versions_run_id_steps_done_index" ON "policy_versions" USING btree ("run_id","steps_done");--> statement-breakpoint
CREATE INDEX "policy_versions_weights" ON "policy_versions" USING btree ((weights->>'uri'));