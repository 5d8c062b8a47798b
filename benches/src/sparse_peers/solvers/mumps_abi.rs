//! The structure through which MUMPS 5.5 is driven, with 32-bit integers.

use std::ffi::c_void;

/// The versions that have this layout.
pub const VERSION_PREFIX: &str = "5.5.";

pub type Driver = unsafe extern "C" fn(*mut Instance);

/// The same in real and complex double precision. Fields that begin with `_` only hold a place.
#[repr(C)]
pub struct Instance {
    pub sym: i32,
    pub par: i32,
    pub job: i32,
    pub comm_fortran: i32,
    pub icntl: [i32; 60],
    _keep: [i32; 500],
    _cntl_dkeep_keep8: [u64; 15 + 230 + 150],
    pub n: i32,
    _nblk_to_nz: [i32; 3],
    pub nnz: i64,
    pub irn: *mut i32,
    pub jcn: *mut i32,
    pub a: *mut c_void,
    _nz_loc: i32,
    _nnz_loc: i64,
    _irn_loc_to_a_loc: [usize; 3],
    _nelt: i32,
    _eltptr_to_blkvar: [usize; 5],
    pub perm_in: *mut i32,
    _sym_perm_to_rowsca: [usize; 4],
    _scalings_from_mumps: [i32; 2],
    pub rhs: *mut c_void,
    _redrhs_to_irhs_loc: [usize; 8],
    pub nrhs: i32,
    pub lrhs: i32,
    _lredrhs_to_npcol: [i32; 12],
    _info: [i32; 80],
    pub infog: [i32; 80],
    _rinfo: [f64; 40],
    pub rinfog: [f64; 40],
    _deficiency: i32,
    _pivnul_list_and_mapping: [usize; 2],
    _size_schur: i32,
    _listvar_schur_and_schur: [usize; 2],
    _instance_number: i32,
    _wk_user: usize,
    pub version_number: [u8; 32],
    /// The remaining fields, and room for any other version to start and be found out.
    _rest: [u8; 1 << 15],
}
