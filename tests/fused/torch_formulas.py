"""Formulas as torch computes them, op by op, with autograd as the backward pass."""

import kerf
import torch
import torch.nn.functional as F


def formula(text):
    return kerf.kernel(text, tensors="torch", settings="rounding=op", valid_inputs_only=True)


@formula("y[r,c] = rms_norm(x[r,c] + res[r,c], g[c]) * silu(gate[r,c])")
def gated_norm(x, res, g, gate):
    return F.rms_norm(x + res, g.shape, g, 1e-5) * F.silu(gate)


@formula("""
    h[r,c] = x[r,c] + res[r,c]   # kept for the next layer
    d = h - mean(h)
    y[r,c] = d / sqrt(sum(d * d) / c + 1e-5) * g[c] + b[c]
""")
def spelt_out_norm(x, res, g, b):
    h = x + res
    return h, F.layer_norm(h, g.shape, g, b)


@formula("y[m,n] = tanh(x[m,k] @ w[n,k] + bias[n])")
def linear(x, w, bias):
    return torch.tanh(F.linear(x, w, bias))


@formula("y[h,i,e] = softmax(q[h,i,d] @ k[h,j,d] * scale) @ v[h,j,e]")
def heads(q, k, v, scale):
    return torch.softmax((q * scale) @ k.transpose(1, 2), -1) @ v


@formula("y[r,c] = softmax(x[r,c] / t[c], axis=r)")
def down_columns(x, t):
    return torch.softmax(x / t, 0)


@formula("e = exp(x[r,c] - max(x)); y[r,c] = e / sum(e)")
def spelt_out_softmax(x):
    if x.shape[1] == 0:
        return x * 1
    e = torch.exp(x - x.amax(-1, keepdim=True))
    return e / e.sum(-1, keepdim=True)


@formula("y[n] = 0.5 * x[n] * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))")
def spelt_out_gelu(x):
    return F.gelu(x, approximate="tanh")


@formula("y[n] = where(x[n] > 0, x, a[n] * expm1(x)) + relu(x) * max(a, 0.5)")
def branches(x, a):
    return torch.where(x > 0, x, a * torch.expm1(x)) + torch.relu(x) * a.clamp(min=0.5)


@formula("y[c] = mean(sigmoid(x[b,r,c]) * w[r], axis=[b,r])")
def pooled(x, w):
    return (torch.sigmoid(x) * w[:, None]).mean((0, 1))
