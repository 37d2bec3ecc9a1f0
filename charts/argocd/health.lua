-- Argo CD's health check for a BatchJob or a JobInstance. It is given `obj`, and by default none of Lua's libraries.
local status = obj.status or {}
if status.observedGeneration == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for the operator." }
end

local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  if condition.status == "True" then
    conditions[condition.type] = condition
  end
end

local function health(state, source)
  local message = source.message or ""
  return { status = state, message = (source.reason or "") .. (message ~= "" and ": " or "") .. message }
end

-- A template is stalled by any failed instance, and is otherwise ready whatever its instances are doing.
if conditions.Stalled then
  return health("Degraded", conditions.Stalled)
elseif status.phase == "Stopped" then
  return health("Suspended", status)
elseif conditions.Late then
  return health("Degraded", conditions.Late)
elseif conditions.Ready then
  return health("Healthy", status)
end
return health("Progressing", status)
