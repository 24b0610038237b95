-- The agents that a run can start on the host, as a JSON list.
ALTER TABLE hosts ADD COLUMN installed_agents TEXT NOT NULL DEFAULT '[]';
