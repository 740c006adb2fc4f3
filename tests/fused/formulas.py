"""What each function of kernels.c computes."""

FORMULAS = {
    "gated_norm": "y[r,c] = rms_norm(x[r,c] + res[r,c], g[c], eps=1e-6) * silu(gate[r,c])",
    "add_norm": "h[r,c] = x[r,c] + res[r,c]; y[r,c] = h * rsqrt(mean(h**2) + eps) * (1 + g[c])",
    "linear_gelu": "y[m,n] = gelu(matmul(a[m,k], w[k,n]) + bias[n])",
    "scaled_product": "y[m,n] = alpha * sum(a[m,k] * b[k,n], axis=k)",
    "masked_softmax": "y[r,c] = softmax(where(keep[r,c], x[r,c] * scale, -inf))",
    "centre": "y[r,c] = (x[r,c] - mean(x[r,c])) * s[r]",
    "leaky_bias": "z = x[r,c] + b[c]\ny[r,c] = where(z > 0, z, 0.1 * z)",
    "squared_error": "loss[] = sum(sum((a[r,c] - b[r,c])**2))",
    "soft_plus": "y[n] = log(1 + exp(x[n]))",
    "gate": "y[r,c] = silu(a[r,c]) * b[r,c] * s[c]",
}
