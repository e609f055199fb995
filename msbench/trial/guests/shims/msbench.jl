# The program's side of the protocol in docs/languages.md, for solvers in Julia.
# `julia msbench.jl FILE.jl` serves the function `solver` of that file.

module MSBench

using Random, SparseArrays
export msbench_step, msbench_decline

const LOAD, RUN, FETCH, STOP, READY, PAUSED, ENDED, ANSWER, DECLINED, FAILED = 1:10
const COMPILING, COMPILED = 11, 12
const TYPES = (UInt8, Int32, Float64)
const requests = open(ENV["MSBENCH_REQUESTS"], "r")
const replies = open(ENV["MSBENCH_REPLIES"], "w")
const header = zeros(4)
const is_loaded = Ref(false)

mutable struct Run
    steps::Float64
    last_step::Float64
    finish::Float64
    answer::Any
    dual::Any
    compile_time::UInt64
end
const run = Run(0, 0, 0, nothing, nothing, 0)

struct Stopped <: Exception end
struct Declined <: Exception
    reason::String
end

receive_header() = eof(requests) ? exit() : read!(requests, header)

function send_header(kind, count, first, second)
    header[1], header[2], header[3], header[4] = kind, count, first, second
    write(replies, header)
    flush(replies)
end

function send(kind, fields=[], first=0)
    flush(stdout)
    send_header(kind, length(fields), first, 0)
    for (name, values) in fields
        type = findfirst(==(eltype(values)), TYPES) - 1
        write(replies, Float64[sizeof(name), type, length(values)], name, values)
    end
    flush(replies)
end

function receive_fields(count)
    fields = Dict{String,Any}()
    for _ in 1:count
        size, type, length = Int.(read!(requests, zeros(3)))
        name = String(read(requests, size))
        fields[name] = read!(requests, Vector{TYPES[type+1]}(undef, length))
    end
    fields
end

# Matrices are stored by columns, as Julia's are, however they came.
function as_input(fields, name)
    values = fields[name]
    eltype(values) == UInt8 && return String(values)
    haskey(fields, "$name.shape") || return values
    shape = Int.(fields["$name.shape"])
    isempty(shape) && return values[1]
    rows, columns = shape[3] == 1 ? shape[1:2] : shape[2:-1:1]
    if haskey(fields, "$name.starts")
        starts, indices = (fields["$name.$part"] .+ 1 for part in ("starts", "indices"))
        X = SparseMatrixCSC(rows, columns, starts, indices, values)
    else
        X = reshape(values, rows, columns)
    end
    shape[3] == 1 ? X : permutedims(X)
end

as_fields(name, ::Nothing) = []
as_fields(name, value) = [name => vec(Array{Float64}(value))]
as_fields(name, value::AbstractMatrix) =
    [name => vec(Matrix{Float64}(value)), "$name.shape" => Int32[size(value)..., 1]]

compile_time() = Base.cumulative_compile_time_ns()[1]

# Answer requests until one asks the solver to run. One that asks it to stop ends the run.
function wait_for_turn()
    while receive_header()[1] == FETCH
        fields = [as_fields("w", run.answer); as_fields("dual", run.dual)]
        send(ANSWER, fields)
    end
    header[1] == RUN || throw(Stopped())
    run.last_step, run.finish, run.compile_time = header[3], time() + header[4], compile_time()
    nothing
end

function hand_back(kind, steps, has_stepped)
    if compile_time() > run.compile_time  # The harness then times the run again.
        send_header(COMPILING, 0, 0, 0)
        send_header(COMPILED, 0, 0, 0)
    end
    send_header(kind, 0, steps, has_stepped)
    wait_for_turn()
end

function msbench_step(w, dual=nothing)
    run.answer, run.dual = w, dual
    run.steps += 1
    if run.steps >= run.last_step || time() >= run.finish
        hand_back(PAUSED, run.steps, true)
    end
    nothing
end

msbench_decline(reason) = throw(Declined(reason))

function serve(fields, seed)
    is_loaded[] || Base.include(Main, ARGS[1])
    is_loaded[] = true
    names = sort([name for name in keys(fields) if !occursin(r"\.(shape|starts|indices)$", name)])
    inputs = (; (Symbol(name) => as_input(fields, name) for name in names)...)
    Random.seed!(Int(seed))
    run.steps, run.answer, run.dual = 0, nothing, nothing
    GC.gc(false)
    Base.invokelatest(solve, inputs)
end

function solve(inputs)
    send(READY)
    wait_for_turn()
    returned = Main.solver(; inputs...)
    has_stepped = run.steps > 0
    has_stepped || (run.answer = returned)
    hand_back(ENDED, has_stepped ? run.steps : Float64(returned !== nothing), has_stepped)
end

function main()
    Base.cumulative_compile_timing(true)
    while true
        _, count, seed, _ = receive_header()
        fields = receive_fields(Int(count))
        try
            Base.invokelatest(serve, fields, seed)
        catch error
            text(content) = Vector{UInt8}(content)
            if error isa Stopped
                send(READY)
            elseif error isa Declined
                send(DECLINED, ["message" => text(error.reason)])
            else
                details = sprint(showerror, error, catch_backtrace())
                message = sprint(showerror, error)
                fields = ["message" => text(message), "traceback" => text(details)]
                send(FAILED, fields, error isa OutOfMemoryError)
            end
        end
    end
end

end

using .MSBench
MSBench.main()
